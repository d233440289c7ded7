import type { AuditRecord } from '../protocol/audit.ts';
import type { EventBody, Origin } from '../protocol/events.ts';
import { MAX_TIMEOUT_MS } from '../protocol/limits.ts';
import { type CancelReason, type PermissionPolicy, refusalFor } from '../protocol/policies.ts';
import { Ballot } from './ballot.ts';
import { CancelSentinelCollisionError, InvalidPermissionOptionError } from './errors.ts';
import { validatePolicyConfig } from './policy-config.ts';
import * as report from './reports.ts';
import {
  CANCEL_VOTE_SENTINEL,
  type Grounds,
  type PermissionMediator,
  type PermissionRequestRecord,
  type PermissionResolution,
  type PermissionVote,
  type PermissionVoteOutcome,
} from './types.ts';

export const MAX_RESOLVED_PERMISSION_RECORDS = 512;

export interface MediatorOptions {
  consensusQuorum?: number | undefined;
  /** Who may vote at this moment: client ids or, if `countsPeople`, names. */
  votersForSession?(sessionId: string): Iterable<string>;
  countsPeople?(): boolean;
  /** `emit` and `audit` are called synchronously, in the order in which things happen, and must not throw. */
  emit?(sessionId: string, event: EventBody, origin: Origin): void;
  audit?(record: AuditRecord): void;
  /** Whether to emit and audit a vote that changed nothing. Lets the caller limit a noisy client. */
  reportsRefusal?(vote: PermissionVote): boolean;
  warn?(message: string): void;
}

interface Pending {
  ballot: Ballot;
  timer: ReturnType<typeof setTimeout> | undefined;
  resolve(resolution: PermissionResolution): void;
  splitReported?: boolean;
}

const originOf = (record: PermissionRequestRecord): Origin => ({
  promptId: record.promptId,
  originatorClientId: record.originatorClientId,
  person: record.originatorPerson,
});

/** Gives each permission request exactly one resolution, from the votes of many clients. */
export class MultiClientPermissionMediator implements PermissionMediator {
  readonly #pending = new Map<string, Pending>();
  /** A Map keeps insertion order, which makes this first in, first out. */
  readonly #resolved = new Map<string, { sessionId: string; optionId: string }>();

  constructor(
    public policy: PermissionPolicy = 'first-responder',
    private readonly options: MediatorOptions = {},
  ) {
    validatePolicyConfig({ permissionStrategy: policy, consensusQuorum: options.consensusQuorum }, () => {});
  }

  request(record: PermissionRequestRecord, timeoutMs: number): Promise<PermissionResolution> {
    const ballot = this.#open(record);
    const { shortfall } = ballot;
    if (shortfall)
      return this.#settleAtOnce(ballot, { kind: 'cancelled', reason: 'no_quorum' }, { message: shortfall });

    return new Promise((resolve) => {
      // Armed before the request is visible, so that whatever settles it finds a timer to clear.
      const expire = (): void => this.cancel(record.requestId, 'timeout');
      const timer = timeoutMs > 0 ? setTimeout(expire, Math.min(timeoutMs, MAX_TIMEOUT_MS)) : undefined;
      this.#pending.set(record.requestId, { ballot, timer, resolve });
      this.#emit(record, { type: 'permission_request', data: report.describeRequest(ballot, timeoutMs) });
    });
  }

  /** Records a request that needs no vote, such as one that a rule covers. */
  settle(
    record: PermissionRequestRecord,
    resolution: PermissionResolution,
    grounds: Grounds,
  ): Promise<PermissionResolution> {
    return this.#settleAtOnce(this.#open(record), resolution, grounds);
  }

  vote(vote: PermissionVote): PermissionVoteOutcome {
    const { requestId, sessionId, optionId } = vote;
    const home = this.peekSessionFor(requestId);
    if (home === undefined || home !== sessionId) return { kind: 'unknown_request' };
    const pending = this.#pending.get(requestId);
    if (!pending) return this.#voteLate(vote);
    const { ballot } = pending;

    // Cancelling deliberately comes before the policy: it can only stop an action, so every policy allows it.
    if (optionId === CANCEL_VOTE_SENTINEL) {
      this.options.audit?.(report.auditVote('vote', vote, ballot.record));
      this.cancel(requestId, 'agent_cancelled', { by: vote, message: vote.comment });
      return { kind: 'resolved', resolvedOptionId: optionId };
    }
    if (!ballot.optionIds.has(optionId)) throw new InvalidPermissionOptionError(requestId, optionId);

    const reason = refusalFor(ballot, ballot.voterOf(vote), vote.fromLoopback);
    if (reason) {
      if (this.options.reportsRefusal?.(vote) ?? true) {
        const cause = ballot.policy === 'designated' ? 'not_the_prompter' : 'not_in_electorate';
        this.options.audit?.(report.auditRefusal(vote, reason, reason === 'designated_mismatch' ? cause : undefined));
        const data = { requestId, sessionId, clientId: vote.clientId, reason };
        this.#emit(ballot.record, { type: 'permission_forbidden', data });
      }
      return { kind: 'forbidden', reason };
    }

    const result = ballot.count(vote);
    if (result !== 'unchanged') this.options.audit?.(report.auditVote('vote', vote, ballot.record));
    if (result === 'decides') {
      this.#close(pending, { kind: 'option', optionId }, { by: vote });
      return { kind: 'resolved', resolvedOptionId: optionId };
    }
    if (result === 'counted') this.#reportTally(pending);
    return { kind: 'recorded', votesNeeded: ballot.tally().votesNeeded };
  }

  cancel(requestId: string, reason: CancelReason, grounds: Grounds = {}): void {
    const pending = this.#pending.get(requestId);
    if (pending) this.#close(pending, { kind: 'cancelled', reason }, grounds);
  }

  forgetSession(sessionId: string, reason: CancelReason = 'session_closed', grounds: Grounds = {}): void {
    for (const { ballot } of this.#pendingIn(sessionId)) this.cancel(ballot.record.requestId, reason, grounds);
  }

  /** Takes the matching votes out of every open request. That decides nothing. */
  withdrawVotes(matches: (vote: PermissionVote) => boolean): void {
    for (const pending of this.#pending.values()) {
      const withdrawn = pending.ballot.withdraw(matches);
      for (const vote of withdrawn)
        this.options.audit?.(report.auditVote('vote_withdrawn', vote, pending.ballot.record));
      if (withdrawn.length > 0) this.#reportTally(pending);
    }
  }

  /** Remembers a decision as cancelled after all, for a caller that could not act on it. */
  annul(requestId: string): void {
    const resolved = this.#resolved.get(requestId);
    if (resolved) resolved.optionId = CANCEL_VOTE_SENTINEL;
  }

  /** The session of a request that is pending or still remembered. */
  peekSessionFor(requestId: string): string | undefined {
    return (this.#pending.get(requestId)?.ballot.record ?? this.#resolved.get(requestId))?.sessionId;
  }

  pendingCount(sessionId?: string): number {
    return sessionId === undefined ? this.#pending.size : this.#pendingIn(sessionId).length;
  }

  /** The electorate and quorum that a request would get if it were raised now. */
  draftBallot(record: PermissionRequestRecord): Ballot {
    const { consensusQuorum, countsPeople, votersForSession } = this.options;
    return new Ballot(record, record.terms ?? { policy: this.policy, quorum: consensusQuorum }, {
      voters: countsPeople?.() ? 'people' : 'clients',
      ids: votersForSession?.(record.sessionId),
    });
  }

  #pendingIn(sessionId: string): Pending[] {
    return [...this.#pending.values()].filter(({ ballot }) => ballot.record.sessionId === sessionId);
  }

  #open(record: PermissionRequestRecord): Ballot {
    const { requestId } = record;
    const ballot = this.draftBallot(record);
    if (ballot.optionIds.has(CANCEL_VOTE_SENTINEL)) throw new CancelSentinelCollisionError(requestId);
    if (this.peekSessionFor(requestId) !== undefined) throw new Error(`The request id ${requestId} is already in use.`);
    this.options.audit?.(report.auditRequest(ballot));
    return ballot;
  }

  #settleAtOnce(ballot: Ballot, resolution: PermissionResolution, grounds: Grounds): Promise<PermissionResolution> {
    this.#announce(ballot, resolution, grounds, { toolCall: ballot.record.toolCall });
    return Promise.resolve(resolution);
  }

  #close({ ballot, timer, resolve }: Pending, resolution: PermissionResolution, grounds: Grounds): void {
    clearTimeout(timer);
    this.#pending.delete(ballot.record.requestId);
    resolve(resolution);
    this.#announce(ballot, resolution, grounds);
  }

  #announce(ballot: Ballot, resolution: PermissionResolution, grounds: Grounds, extra?: object): void {
    const { requestId, sessionId, promptId, toolCall } = ballot.record;
    this.#resolved.set(requestId, { sessionId, optionId: report.optionIdOf(resolution) });
    if (this.#resolved.size > MAX_RESOLVED_PERMISSION_RECORDS) {
      const [oldest = ''] = this.#resolved.keys();
      this.#resolved.delete(oldest);
    }
    const decision = report.describeDecision(ballot, resolution, grounds);
    this.options.audit?.(report.auditDecision(decision, toolCall?.title, grounds.by));
    const origin = { promptId, originatorClientId: grounds.by?.clientId, person: grounds.by?.person };
    this.options.emit?.(sessionId, { type: 'permission_resolved', data: { ...decision, ...extra } }, origin);
  }

  #voteLate(vote: PermissionVote): PermissionVoteOutcome {
    const { requestId, sessionId } = vote;
    const resolvedOptionId = this.#resolved.get(requestId)?.optionId ?? CANCEL_VOTE_SENTINEL;
    if (this.options.reportsRefusal?.(vote) ?? true) {
      this.options.audit?.(report.auditRefusal(vote, 'already_resolved'));
      const data = { requestId, sessionId, outcome: report.outcomeOf(resolvedOptionId) };
      this.options.emit?.(sessionId, { type: 'permission_already_resolved', data }, {});
    }
    return { kind: 'already_resolved', resolvedOptionId };
  }

  #reportTally(pending: Pending): void {
    const { ballot } = pending;
    const { requestId, sessionId } = ballot.record;
    const data = { requestId, sessionId, quorum: ballot.quorum, ...ballot.tally() };
    this.#emit(ballot.record, { type: 'permission_partial_vote', data });
    if (pending.splitReported || !ballot.needsUnanimityButSplit) return;
    pending.splitReported = true;
    (this.options.warn ?? console.error)(
      `Request ${requestId} needs unanimity (${ballot.quorum} of ${ballot.quorum}) and the votes are split. It stays ` +
        'open until someone changes sides or cancels, or until its timeout. See policy.consensusQuorum and policy.veto.',
    );
  }

  #emit(record: PermissionRequestRecord, event: EventBody): void {
    this.options.emit?.(record.sessionId, event, originOf(record));
  }
}
