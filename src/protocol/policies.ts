export const PERMISSION_POLICIES = ['first-responder', 'designated', 'consensus', 'local-only'] as const;
export type PermissionPolicy = (typeof PERMISSION_POLICIES)[number];

export type RefusalReason = 'designated_mismatch' | 'remote_not_allowed';

export type CancelReason = 'timeout' | 'session_closed' | 'agent_cancelled' | 'no_quorum' | 'agent_lost';

/** The part of a request that says who may vote on it. */
export interface Eligibility {
  policy: PermissionPolicy;
  /** Whether only the electorate may vote. If not, so may anyone who arrives later. */
  restricted: boolean;
  electorate: readonly string[];
}

/** Why the policy turns this voter away, if it does. Clients call it to explain; only the daemon's call decides. */
export function refusalFor(
  { policy, restricted, electorate }: Eligibility,
  voter: string | undefined,
  fromLoopback: boolean,
): RefusalReason | undefined {
  if (restricted && (voter === undefined || !electorate.includes(voter))) return 'designated_mismatch';
  if (policy === 'local-only' && !fromLoopback) return 'remote_not_allowed';
  return undefined;
}
