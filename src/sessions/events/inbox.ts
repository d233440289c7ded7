import { EventEmitter } from 'node:events';
import type { DaemonEvent, EventBody, Origin } from '../../protocol/events.ts';
import { Inbox } from '../../protocol/inbox.ts';
import type { PendingRequest } from '../../protocol/permissions.ts';
import type { Sink, Subscription } from '../interface.ts';
import { EventBatch, envelopeOf } from './batch.ts';

interface Follower {
  sink: Sink;
  state: 'reading' | 'full' | 'behind';
}

/** What is waiting, over all sessions. It is fed stored events only, so it never shows what a crash could undo. */
export class LiveInbox extends EventEmitter<{ change: [DaemonEvent] }> {
  readonly state = new Inbox();
  readonly #origins = new Map<string, Origin>();
  readonly #followers = new Set<Follower>();

  apply(event: DaemonEvent): void {
    const { type, data, promptId, originatorClientId, person } = event;
    if (!this.state.apply(event)) return;
    if (type === 'permission_request') this.#origins.set(data.requestId, { promptId, originatorClientId, person });
    if (type === 'permission_resolved') this.#origins.delete(data.requestId);

    let batch: EventBatch | undefined;
    for (const follower of this.#followers) {
      if (follower.state !== 'reading') follower.state = 'behind';
      else {
        batch ??= EventBatch.unstored([event]);
        if (!follower.sink.write(batch)) follower.state = 'full';
      }
    }
    this.emit('change', event);
  }

  /** Drops requests and questions of whose end there is no word. Followers get a new snapshot. */
  forget(ids: ReadonlySet<string>): void {
    const { pending, questions } = this.state.snapshot();
    const data = {
      pending: pending.filter(({ requestId }) => !ids.has(requestId)),
      questions: questions.filter(({ questionId }) => !ids.has(questionId)),
    };
    for (const id of ids) this.#origins.delete(id);
    this.apply(envelopeOf(undefined, { type: 'pending_snapshot', data }, {}));
  }

  requestsIn(sessionId: string): PendingRequest[] {
    return [...this.state.requests.values()].filter((request) => request.sessionId === sessionId);
  }

  /** The events that bring a newcomer to a session up to date with what is waiting there. */
  recap(sessionId: string): (EventBody & Origin)[] {
    const events: (EventBody & Origin)[] = [];
    for (const data of this.requestsIn(sessionId)) {
      const { requestId, quorum, votes, votesReceived, votesNeeded, optionTallies } = data;
      const origin = this.#origins.get(requestId);
      events.push({ type: 'permission_request', data, ...origin });
      const tally = { requestId, sessionId, quorum, votes, votesReceived, votesNeeded, optionTallies };
      if (votesReceived > 0) events.push({ type: 'permission_partial_vote', data: tally, ...origin });
    }
    for (const data of this.state.questions.values()) {
      if (data.sessionId === sessionId) events.push({ type: 'question_asked', data });
    }
    return events;
  }

  /** A follower that misses changes gets a new snapshot in their place, so it needs no queue. */
  follow(sink: Sink): Subscription {
    const follower: Follower = { sink, state: 'behind' };
    const resume = (): void => {
      const missedChanges = follower.state === 'behind';
      follower.state = 'reading';
      if (!missedChanges) return;
      const snapshot = EventBatch.unstored([{ type: 'pending_snapshot', data: this.state.snapshot() }]);
      if (!sink.write(snapshot)) follower.state = 'full';
    };
    this.#followers.add(follower);
    resume();
    return { resume, close: () => this.#followers.delete(follower) };
  }

  end(): void {
    for (const { sink } of this.#followers) sink.end();
    this.#followers.clear();
  }
}
