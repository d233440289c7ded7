// The words in which every client describes a request, so that console, terminal and editor agree.

import type { Decision } from './events.ts';
import type { PendingRequest } from './permissions.ts';
import { type CancelReason, refusalFor } from './policies.ts';
import { mayActAs, type Role } from './roles.ts';

export interface Onlooker {
  name: string;
  role: Role;
  loopback: boolean;
  /** Of their client on the request's session, if they have one. */
  publicClientId?: string | undefined;
}

const CANCELLATIONS: Record<CancelReason, string> = {
  timeout: 'Cancelled: nobody decided in time',
  session_closed: 'Cancelled: the session was closed',
  agent_cancelled: 'Cancelled',
  no_quorum: 'Cancelled: too few could vote',
  agent_lost: 'Cancelled: the agent or the daemon stopped',
};

/** What the onlooker's vote on this request counts as. */
export const voterIn = ({ voters }: PendingRequest, me: Onlooker): string | undefined =>
  voters === 'people' ? me.name : me.publicClientId;

/** Those in the electorate who have not voted. */
export const awaitedBy = ({ electorate, votes }: PendingRequest): string[] =>
  electorate.filter((voter) => !votes.some((vote) => vote.voter === voter));

/** Undefined if the onlooker can choose an option. */
export function whyCannotVote(request: PendingRequest, me: Onlooker): string | undefined {
  const needed = request.question ? 'requester' : 'approver';
  if (!mayActAs(me.role, needed)) return `You are a ${me.role}, and this takes the role ${needed}.`;
  const voter = voterIn(request, me);
  const refusal = refusalFor(request, voter, me.loopback);
  if (refusal === undefined) return undefined;
  if (refusal === 'remote_not_allowed') return 'This can only be decided on the machine that the daemon runs on.';
  if (request.policy === 'designated') return `Only ${request.prompter}, who sent the prompt, can decide this.`;
  if (voter !== undefined && voter === request.prompter) return 'You sent the prompt, and only others can decide this.';
  return request.voters === 'people'
    ? `Only ${request.electorate.join(', ')} can vote on this.`
    : 'Only the clients that were attached when it was asked can vote on this.';
}

export function describeOutcome({ effect, outcome, votes, decidedBy, reason, rule, message }: Decision): string {
  const detail = message ? `. ${message}` : '';
  if (outcome.outcome === 'cancelled') {
    const by = decidedBy ?? (reason === 'agent_cancelled' && votes.length === 0 ? rule : undefined);
    return `${CANCELLATIONS[reason ?? 'agent_cancelled']}${by ? ` by ${by}` : ''}${detail}`;
  }
  const agreeing = votes.filter(({ optionId }) => optionId === outcome.optionId);
  const by = agreeing.map(({ voter, person }) => voter ?? person).join(', ') || (rule ?? 'the policy');
  return `${effect === 'allowed' ? 'Allowed' : 'Rejected'} by ${by}${detail}`;
}
