import type { ToolCall } from '../protocol/acp.ts';
import type { PermissionOption } from '../protocol/permissions.ts';
import type { CancelReason, PermissionPolicy, RefusalReason } from '../protocol/policies.ts';

/** Stands for "cancel" where an option id is expected. Neither a client nor the agent may use it as an option. */
export const CANCEL_VOTE_SENTINEL = '__cancelled__';

/** How a request is to be decided. */
export interface Terms {
  policy: PermissionPolicy;
  /** For `consensus`. The default is a majority of the electorate. */
  quorum?: number | undefined;
  approvers?: readonly string[] | undefined;
  selfApproval?: boolean | undefined;
  veto?: boolean | undefined;
}

export interface PermissionRequestRecord {
  requestId: string;
  sessionId: string;
  originatorClientId?: string | undefined;
  allowedOptionIds: ReadonlySet<string> | readonly string[];
  issuedAtMs: number;
  originatorPerson?: string | undefined;
  promptId?: string | undefined;
  toolCall?: ToolCall;
  options?: PermissionOption[];
  /** In place of the mediator's own policy and quorum. */
  terms?: Terms;
  rule?: string | undefined;
  grantable?: boolean | undefined;
  question?: boolean | undefined;
}

export interface PermissionVote {
  requestId: string;
  sessionId: string;
  /** One of the request's options, or `CANCEL_VOTE_SENTINEL`. */
  optionId: string;
  clientId?: string | undefined;
  fromLoopback: boolean;
  receivedAtMs?: number;
  person?: string | undefined;
  device?: string | undefined;
  address?: string | undefined;
  comment?: string | undefined;
  grant?: boolean | undefined;
}

export type PermissionVoteOutcome =
  | { kind: 'resolved'; resolvedOptionId: string }
  | { kind: 'recorded'; votesNeeded: number }
  | { kind: 'already_resolved'; resolvedOptionId: string }
  | { kind: 'forbidden'; reason: RefusalReason }
  | { kind: 'unknown_request' };

export type PermissionResolution = { kind: 'option'; optionId: string } | { kind: 'cancelled'; reason: CancelReason };

export interface PermissionMediator {
  readonly policy: PermissionPolicy;
  /** A `timeoutMs` of 0 waits for ever. */
  request(record: PermissionRequestRecord, timeoutMs: number): Promise<PermissionResolution>;
  vote(vote: PermissionVote): PermissionVoteOutcome;
  forgetSession(sessionId: string): void;
}

/** What settled a request, beyond the resolution itself. */
export interface Grounds {
  /** The deciding vote, or whoever cancelled the turn or closed the session. */
  by?: Pick<PermissionVote, 'clientId' | 'person' | 'device' | 'address'> | undefined;
  rule?: string | undefined;
  message?: string | undefined;
}
