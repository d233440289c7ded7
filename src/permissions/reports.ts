// How each step of a request is told to clients and written in the audit trail.

import type { Actor, AuditRecord } from '../protocol/audit.ts';
import type { Decision } from '../protocol/events.ts';
import { effectOf } from '../protocol/options.ts';
import type { Outcome, PermissionRequest } from '../protocol/permissions.ts';
import type { Ballot } from './ballot.ts';
import {
  CANCEL_VOTE_SENTINEL,
  type Grounds,
  type PermissionRequestRecord,
  type PermissionResolution,
  type PermissionVote,
} from './types.ts';

const MAX_RECORDED_OPTION_LENGTH = 256;

/** The decision that stands when a crash or a failed write kept a real one from being stored. */
export const LOST = { outcome: { outcome: 'cancelled' }, effect: 'cancelled', reason: 'agent_lost' } as const;

export const outcomeOf = (optionId: string): Outcome =>
  optionId === CANCEL_VOTE_SENTINEL ? { outcome: 'cancelled' } : { outcome: 'selected', optionId };

export const optionIdOf = (resolution: PermissionResolution): string =>
  resolution.kind === 'option' ? resolution.optionId : CANCEL_VOTE_SENTINEL;

const actorOf = (by: Grounds['by']): Actor => ({
  person: by?.person,
  client: by?.clientId,
  device: by?.device,
  address: by?.address,
});

export function describeRequest(ballot: Ballot, timeoutMs: number): PermissionRequest {
  const { requestId, sessionId, toolCall = {}, rule, grantable, question, issuedAtMs, ...record } = ballot.record;
  const { policy, quorum, electorate, restricted, voters, veto, prompter } = ballot;
  return {
    requestId,
    sessionId,
    toolCall,
    options: record.options ?? [...record.allowedOptionIds].map((optionId) => ({ optionId })),
    policy,
    quorum,
    electorate,
    restricted,
    voters,
    veto,
    prompter,
    rule,
    grantable,
    question,
    issuedAt: issuedAtMs,
    deadline: timeoutMs > 0 ? issuedAtMs + timeoutMs : null,
  };
}

export function describeDecision(ballot: Ballot, resolution: PermissionResolution, grounds: Grounds): Decision {
  const { requestId, sessionId, options = [], rule } = ballot.record;
  const outcome = outcomeOf(optionIdOf(resolution));
  return {
    requestId,
    sessionId,
    outcome,
    effect: effectOf(outcome, options),
    votes: ballot.votes,
    voterClientId: grounds.by?.clientId,
    decidedBy: ballot.voterOf(grounds.by) ?? grounds.by?.person,
    reason: resolution.kind === 'cancelled' ? resolution.reason : undefined,
    rule: grounds.rule ?? rule,
    message: grounds.message,
  };
}

export function auditRequest(ballot: Ballot): AuditRecord {
  const { requestId, sessionId, originatorPerson, originatorClientId, toolCall, options, rule } = ballot.record;
  const { policy, quorum, electorate } = ballot;
  const actor = { person: originatorPerson, client: originatorClientId };
  return { type: 'request', sessionId, requestId, ...actor, toolCall, options, policy, quorum, electorate, rule };
}

export function auditVote(
  type: 'vote' | 'vote_withdrawn',
  vote: PermissionVote,
  { options = [] }: PermissionRequestRecord,
): AuditRecord {
  const { sessionId, requestId, optionId, comment, grant } = vote;
  const outcome = type === 'vote' ? effectOf(outcomeOf(optionId), options) : undefined;
  return { type, sessionId, requestId, ...actorOf(vote), outcome, optionId, comment, grant };
}

/** `cause` tells apart what the wire's one `designated_mismatch` covers. */
export function auditRefusal(vote: PermissionVote, reason: string, cause?: string): AuditRecord {
  const { sessionId, requestId } = vote;
  // Nothing has checked a late vote's option, and the trail is kept for ever.
  const optionId = vote.optionId.slice(0, MAX_RECORDED_OPTION_LENGTH);
  return { type: 'refusal', sessionId, requestId, ...actorOf(vote), outcome: 'refused', optionId, reason, cause };
}

export function auditDecision(decision: Decision, title?: unknown, by?: Grounds['by']): AuditRecord {
  const { sessionId, requestId, effect, outcome, votes, reason, rule, message } = decision;
  const optionId = outcome.outcome === 'selected' ? outcome.optionId : undefined;
  const details = { title, optionId, votes, reason, rule, message };
  return { type: 'decision', sessionId, requestId, ...actorOf(by), outcome: effect, ...details };
}
