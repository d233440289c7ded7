import { EventEmitter, once } from 'node:events';
import type { ConsumerMessages, JetStreamManager, JsMsg } from '@nats-io/jetstream';
import { type Ending, isEnding } from '../../notify/notice.ts';
import { MAX_RESOLVED_PERMISSION_RECORDS } from '../../permissions/mediator.ts';
import type { EventBody } from '../../protocol/events.ts';
import { parseJson } from '../../protocol/json.ts';
import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import type { PendingRequest, Question } from '../../protocol/permissions.ts';
import { envelopeOf } from '../../sessions/events/batch.ts';
import { LiveInbox } from '../../sessions/events/inbox.ts';
import { beatSchema, type Entry, entrySchema } from '../messages.ts';
import { DIRECTORY_STREAM, lastTokenOf, nodeIn } from '../subjects.ts';
import type { Line } from './line.ts';
import type { Nodes } from './nodes.ts';

/** How long a call waits for the directory to hear of something that the caller has heard of sooner. */
const LAG_MS = 1000;
const MAX_REMEMBERED_REQUESTS = 64 * MAX_RESOLVED_PERMISSION_RECORDS;

interface Listing {
  node: string;
  entry: Entry;
  /** What the inbox holds of it, by id. */
  shown: Map<string, PendingRequest | Question>;
}

const idOf = (item: { requestId?: string; questionId?: string }): string => item.requestId ?? item.questionId ?? '';

/** This hub's copy of the fleet's directory, and the one inbox that follows from it. */
export class Directory {
  readonly inbox = new LiveInbox();
  /** When the copy was last known to be complete. */
  confirmedAt = 0;
  readonly #listings = new Map<string, Listing>();
  /** The node of a session that this hub started, until it is listed. */
  readonly #unlisted = new Map<string, string>();
  readonly #sessionOfRequest = new Map<string, string>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #messages: ConsumerMessages | undefined;
  #seq = 0;

  constructor(
    private readonly manager: JetStreamManager,
    private readonly nodes: Nodes,
    private readonly line: Line,
    private readonly onError: (error: unknown) => void,
  ) {
    nodes.on('change', (name) => {
      const affected = [...this.#listings.values()].filter(({ node }) => node === name);
      for (const listing of affected) void this.#complete(listing).catch(onError);
    });
  }

  /** Call it regularly. It starts the consumer anew if that has stopped short of where the stream was the last time. */
  async sync(): Promise<void> {
    const { state } = await this.manager.streams.info(DIRECTORY_STREAM);
    const seqBefore = this.#seq;
    const caughtUp = await this.#until(() => (this.#messages && this.#seq >= state.last_seq) || undefined);
    if (caughtUp) this.confirmedAt = Date.now();
    else if (this.#seq === seqBefore) await this.#consume();
  }

  stop(): void {
    this.inbox.end();
    this.#messages?.stop();
  }

  /** Newest first. Nothing is running or waiting on a node that is down. */
  sessions(): SessionSummary[] {
    const idle = { hasActivePrompt: false, isWaitingForPermission: false, pendingInteractions: [] };
    return [...this.#listings.values()]
      .map(({ node, entry }) => ({ ...entry.summary, ...(!this.nodes.isRunning(node, entry.instance) && idle), node }))
      .sort((one, other) => (one.createdAt < other.createdAt ? 1 : -1));
  }

  /** How a request or a question ended, if that was one of the last few in its session. */
  endingOf(sessionId: string, id: string): Ending | undefined {
    const endings = this.#listings.get(sessionId)?.entry.waiting?.endings ?? [];
    return endings.filter(isEnding).find(({ data }) => idOf(data) === id && data.sessionId === sessionId);
  }

  note(sessionId: string, node: string): void {
    if (!this.#listings.has(sessionId)) this.#unlisted.set(sessionId, node);
  }

  nodeOf(sessionId: string): Promise<string | undefined> {
    return this.#until(() => this.#listings.get(sessionId)?.node ?? this.#unlisted.get(sessionId));
  }

  sessionOf(requestId: string): Promise<string | undefined> {
    return this.#until(() => this.#sessionOfRequest.get(requestId));
  }

  async #until<Found>(find: () => Found | undefined): Promise<Found | undefined> {
    let signal: AbortSignal | undefined;
    while (find() === undefined && !signal?.aborted) {
      signal ??= AbortSignal.timeout(LAG_MS);
      await once(this.#changes, 'change', { signal }).catch(() => {});
    }
    return find();
  }

  async #consume(): Promise<void> {
    this.#messages?.stop();
    const consumer = await this.manager.jetstream().consumers.get(DIRECTORY_STREAM, { opt_start_seq: this.#seq + 1 });
    const callback = (message: JsMsg): void => {
      if (message.seq <= this.#seq) return;
      this.#seq = message.seq;
      this.#receive(message).catch(this.onError);
      this.#changes.emit('change');
    };
    this.#messages = await consumer.consume({ callback });
  }

  async #receive(message: JsMsg): Promise<void> {
    const node = nodeIn(message.subject);
    const value = parseJson(message.string());
    if (message.subject.endsWith('.node')) return this.nodes.list(node, beatSchema.parse(value));
    const entry = entrySchema.parse(value);
    const { sessionId } = entry.summary;
    const listing = this.#listings.get(sessionId) ?? { node, entry, shown: new Map() };
    if (sessionId !== lastTokenOf(message.subject) || (this.#unlisted.get(sessionId) ?? listing.node) !== node) {
      throw new Error(`the node ${node} listed a session that is not its own`);
    }
    listing.entry = entry;
    this.#listings.set(sessionId, listing);
    this.#unlisted.delete(sessionId);
    await this.#complete(listing);
  }

  /** Fetches what did not fit in the entry, if anything, and brings the inbox in line. */
  async #complete(listing: Listing): Promise<void> {
    const { node, entry } = listing;
    if (!entry.waiting && this.nodes.isRunning(node, entry.instance)) {
      const whole = await this.line.order(this.nodes.require(node), {
        kind: 'entry',
        sessionId: entry.summary.sessionId,
      });
      entry.waiting = entrySchema.parse(whole).waiting;
    }
    if (listing.entry === entry) this.#show(listing);
  }

  #show({ node, entry, shown }: Listing): void {
    const { sessionId } = entry.summary;
    const { pending = [], questions = [], endings = [] } = entry.waiting ?? {};
    const { requests: allRequests, questions: allQuestions } = this.inbox.state;
    const isOwn = (item: PendingRequest | Question): boolean =>
      item.sessionId === sessionId &&
      (shown.has(idOf(item)) || !(allRequests.has(idOf(item)) || allQuestions.has(idOf(item))));
    const waiting = this.nodes.isRunning(node, entry.instance) ? [...pending, ...questions].filter(isOwn) : [];
    const apply = (event: EventBody): void => this.inbox.apply(envelopeOf(undefined, event, {}));

    for (const id of shown.keys()) {
      if (waiting.some((other) => idOf(other) === id)) continue;
      shown.delete(id);
      const ending = this.endingOf(sessionId, id);
      if (ending) this.inbox.apply(ending);
      else this.inbox.forget(new Set([id]));
    }
    for (const item of waiting) {
      const earlier = shown.get(idOf(item));
      shown.set(idOf(item), item);
      if ('questionId' in item) {
        if (!earlier) apply({ type: 'question_asked', data: item });
        continue;
      }
      if (!earlier) apply({ type: 'permission_request', data: item });
      const { requestId, quorum, votes, votesReceived, votesNeeded, optionTallies } = item;
      if (JSON.stringify(votes) === JSON.stringify((earlier as PendingRequest | undefined)?.votes ?? [])) continue;
      apply({
        type: 'permission_partial_vote',
        data: { requestId, sessionId, quorum, votes, votesReceived, votesNeeded, optionTallies },
      });
    }
    for (const { data } of [...endings, ...waiting.map((data) => ({ data }))])
      this.#remember('requestId' in data && data.requestId, sessionId);
    this.#changes.emit('change');
  }

  /** Also once it is decided, so that a late vote reaches the node and is told the outcome. */
  #remember(requestId: unknown, sessionId: string): void {
    if (typeof requestId !== 'string' || this.#sessionOfRequest.has(requestId)) return;
    this.#sessionOfRequest.set(requestId, sessionId);
    if (this.#sessionOfRequest.size <= MAX_REMEMBERED_REQUESTS) return;
    for (const oldest of this.#sessionOfRequest.keys()) {
      if (!this.inbox.state.requests.has(oldest)) return void this.#sessionOfRequest.delete(oldest);
    }
  }
}
