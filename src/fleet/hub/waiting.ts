import { MAX_RESOLVED_PERMISSION_RECORDS } from '../../permissions/mediator.ts';
import type { EventBody } from '../../protocol/events.ts';
import type { PendingRequest, Question } from '../../protocol/permissions.ts';
import { envelopeOf } from '../../sessions/events/batch.ts';
import { LiveInbox } from '../../sessions/events/inbox.ts';
import { idOf, type Waiting } from '../messages.ts';

const MAX_REMEMBERED_REQUESTS = 64 * MAX_RESOLVED_PERMISSION_RECORDS;

type Item = PendingRequest | Question;

/** The fleet's one inbox. Nodes publish what is waiting in each session, and this turns the differences into events. */
export class FleetInbox {
  readonly live = new LiveInbox();
  /** What the inbox holds of each session, by id. */
  readonly #shown = new Map<string, Map<string, Item>>();
  /** So that a late vote reaches the node, and is told the outcome. */
  readonly #sessionOfEnded = new Map<string, string>();

  sessionOf(requestId: string): string | undefined {
    return this.live.state.requests.get(requestId)?.sessionId ?? this.#sessionOfEnded.get(requestId);
  }

  show(sessionId: string, { pending, questions, endings }: Waiting): void {
    const before = this.#shown.get(sessionId) ?? new Map<string, Item>();
    const isOwn = (item: Item): boolean =>
      item.sessionId === sessionId && (before.has(idOf(item)) || !this.#holds(idOf(item)));
    const now = new Map([...pending, ...questions].filter(isOwn).map((item) => [idOf(item), item]));
    if (now.size > 0) this.#shown.set(sessionId, now);
    else this.#shown.delete(sessionId);

    const gone = new Set([...before.keys()].filter((id) => !now.has(id)));
    for (const ending of endings.filter(({ data }) => data.sessionId === sessionId)) {
      this.#remember(idOf(ending.data), sessionId);
      if (gone.has(idOf(ending.data))) this.live.apply(ending);
    }
    for (const id of gone) this.#remember(id, sessionId);
    const unexplained = [...gone].filter((id) => this.#holds(id));
    if (unexplained.length > 0) this.live.forget(new Set(unexplained));
    for (const [id, item] of now) this.#announce(item, before.get(id));
  }

  /** Takes out all that waits in the sessions of a node that has gone. */
  drop(sessionIds: Iterable<string>): void {
    const gone = new Set<string>();
    for (const sessionId of sessionIds) {
      for (const id of this.#shown.get(sessionId)?.keys() ?? []) {
        gone.add(id);
        this.#remember(id, sessionId);
      }
      this.#shown.delete(sessionId);
    }
    if (gone.size > 0) this.live.forget(gone);
  }

  #holds(id: string): boolean {
    return this.live.state.requests.has(id) || this.live.state.questions.has(id);
  }

  #announce(item: Item, earlier: Item | undefined): void {
    const apply = (event: EventBody): void => this.live.apply(envelopeOf(undefined, event, {}));
    if ('questionId' in item) {
      if (!earlier) apply({ type: 'question_asked', data: item });
      return;
    }
    if (!earlier) apply({ type: 'permission_request', data: item });
    const { requestId, sessionId, quorum, votes, votesReceived, votesNeeded, optionTallies } = item;
    if (JSON.stringify(votes) === JSON.stringify(earlier && 'votes' in earlier ? earlier.votes : [])) return;
    const data = { requestId, sessionId, quorum, votes, votesReceived, votesNeeded, optionTallies };
    apply({ type: 'permission_partial_vote', data });
  }

  #remember(requestId: string, sessionId: string): void {
    const ended = this.#sessionOfEnded;
    if (!ended.has(requestId)) ended.set(requestId, sessionId);
    if (ended.size > MAX_REMEMBERED_REQUESTS) ended.delete(ended.keys().next().value as string);
  }
}
