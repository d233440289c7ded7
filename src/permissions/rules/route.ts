import type { PermissionPolicy } from '../../protocol/policies.ts';

/** How people are asked. */
export interface Route {
  policy: PermissionPolicy;
  /** Under `consensus`, the votes needed. Undefined stands for a majority. */
  quorum?: number | undefined;
  /** Who may vote. Undefined stands for everyone whose role lets them. */
  approvers?: readonly string[] | undefined;
}

/** The votes that `consensus` needs right now, when no quorum is set and only `approvers` may vote. */
export type MajorityOf = (approvers: readonly string[] | undefined) => number;

function commonApprovers(a: Route['approvers'], b: Route['approvers']): Route['approvers'] {
  if (!a || !b || a === b) return a ?? b;
  return a.filter((name) => b.includes(name));
}

/** Fills in what a rule leaves open. */
export function completeRoute({ policy, quorum, approvers }: Route, fallback: Route): Route {
  return {
    policy,
    quorum: policy === 'consensus' ? (quorum ?? fallback.quorum) : undefined,
    approvers: commonApprovers(approvers, fallback.approvers),
  };
}

/** One route whose approval would satisfy each of `routes`, or undefined if there is none. */
export function strictestRoute(routes: readonly Route[], majorityOf: MajorityOf | undefined): Route | undefined {
  const policies = new Set(routes.map((route) => route.policy));
  policies.delete('first-responder');
  if (policies.size > 1) return undefined;
  const [policy = 'first-responder'] = policies;
  const approvers = routes.reduce<Route['approvers']>((all, route) => commonApprovers(all, route.approvers), undefined);
  if (approvers?.length === 0) return undefined;

  const counted = routes.filter((route) => route.policy === 'consensus');
  if (counted.every((route) => route.quorum === undefined && route.approvers?.length === approvers?.length)) {
    return { policy, quorum: undefined, approvers };
  }
  // A majority of fewer approvers is fewer votes, so each majority is counted among that route's own approvers.
  let quorum = 0;
  for (const route of counted) {
    const needed = route.quorum ?? majorityOf?.(route.approvers);
    if (needed === undefined) return undefined;
    quorum = Math.max(quorum, needed);
  }
  const unreachable = routes.length > 1 && approvers !== undefined && quorum > approvers.length;
  return unreachable ? undefined : { policy, quorum, approvers };
}

export function describeRoute({ policy, quorum, approvers }: Route): string {
  const votes = quorum === undefined ? '' : ` of ${quorum}`;
  return `${policy}${votes}${approvers ? ` among ${approvers.join(', ') || 'nobody'}` : ''}`;
}
