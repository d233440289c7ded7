import { EventEmitter, once } from 'node:events';
import type { ConsumerMessages, JetStreamManager, JsMsg } from '@nats-io/jetstream';
import type { Ending } from '../../notify/notice.ts';
import { parseJson } from '../../protocol/json.ts';
import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import { beatSchema, type Entry, entrySchema, idOf } from '../messages.ts';
import { DIRECTORY_STREAM } from '../subjects.ts';
import type { Line } from './line.ts';
import type { Nodes } from './nodes.ts';
import { FleetInbox } from './waiting.ts';

/** How long a call waits for the directory to hear of something that the caller has heard of sooner. */
const LAG_MS = 1000;
/** What one node's sessions may take of a hub's memory, counted as JSON. Entries past it are ignored. */
const MAX_BYTES_PER_NODE = 128 * 1024 * 1024;
const BYTES_PER_CLAIM = 1024;

interface Listing {
  node: string;
  entry?: Entry;
  bytes: number;
  fetching?: boolean;
}

/** This hub's copy of the fleet's directory. A session is of the node that claimed its id first. */
export class Directory {
  readonly inbox = new FleetInbox();
  /** When the copy was last known to be complete. */
  confirmedAt = 0;
  readonly #listings = new Map<string, Listing>();
  readonly #bytesOfNode = new Map<string, number>();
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
      const affected = [...this.#listings].filter(([, { node }]) => node === name);
      this.inbox.drop(affected.map(([sessionId]) => sessionId));
      for (const [, listing] of affected) this.#show(listing).catch(onError);
    });
  }

  /** Call it regularly. It starts the consumer anew if that has stopped short of the stream's end. */
  async sync(): Promise<void> {
    const seqBefore = this.#seq;
    const { state } = await this.manager.streams.info(DIRECTORY_STREAM);
    // JetStream has lost messages, and will number new ones as it did those.
    if (state.last_seq < seqBefore) return this.#consumeAfter(0);
    const caughtUp = this.#messages && (await this.#until(() => this.#seq >= state.last_seq || undefined));
    if (caughtUp) this.confirmedAt = Date.now();
    else if (this.#seq === seqBefore) await this.#consumeAfter(this.#seq);
  }

  stop(): void {
    this.inbox.live.end();
    this.#messages?.stop();
  }

  /** Newest first. Nothing is running or waiting on a node that is down. */
  sessions(): SessionSummary[] {
    const idle = { hasActivePrompt: false, isWaitingForPermission: false, pendingInteractions: [] };
    return [...this.#listings.values()]
      .flatMap(({ node, entry }) =>
        entry ? { ...entry.summary, ...(!this.nodes.isRunning(node, entry.instance) && idle), node } : [],
      )
      .sort((one, other) => (one.createdAt < other.createdAt ? 1 : -1));
  }

  /** How a request or a question ended, if that was one of the last few in its session. */
  endingOf(sessionId: string, id: string): Ending | undefined {
    return this.#listings.get(sessionId)?.entry?.waiting?.endings.find(({ data }) => idOf(data) === id);
  }

  ownerOf(sessionId: string): string | undefined {
    return this.#listings.get(sessionId)?.node;
  }

  /** Throws if the session is another node's. */
  claim(sessionId: string, node: string): void {
    if ((this.ownerOf(sessionId) ?? node) !== node) throw new Error(`the node ${node} claimed another’s session`);
    if (this.#listings.has(sessionId)) return;
    this.#charge(node, BYTES_PER_CLAIM);
    this.#listings.set(sessionId, { node, bytes: 0 });
  }

  nodeOf(sessionId: string): Promise<string | undefined> {
    return this.#until(() => this.ownerOf(sessionId));
  }

  sessionOf(requestId: string): Promise<string | undefined> {
    return this.#until(() => this.inbox.sessionOf(requestId));
  }

  async #until<Found>(find: () => Found | undefined): Promise<Found | undefined> {
    let signal: AbortSignal | undefined;
    while (find() === undefined && !signal?.aborted) {
      signal ??= AbortSignal.timeout(LAG_MS);
      await once(this.#changes, 'change', { signal }).catch(() => {});
    }
    return find();
  }

  async #consumeAfter(seq: number): Promise<void> {
    this.#messages?.stop();
    this.#messages = undefined;
    this.#seq = seq;
    const consumer = await this.manager.jetstream().consumers.get(DIRECTORY_STREAM, { opt_start_seq: seq + 1 });
    const callback = (message: JsMsg): void => {
      if (message.seq <= this.#seq) return;
      this.#seq = message.seq;
      this.#receive(message).catch(this.onError);
      this.#changes.emit('change');
    };
    this.#messages = await consumer.consume({ callback });
  }

  async #receive(message: JsMsg): Promise<void> {
    const [, , node = '', kind, sessionId = ''] = message.subject.split('.');
    if (kind === 'node') return this.nodes.list(node, beatSchema.parse(parseJson(message.string())));
    if (kind === 'claim') return this.claim(sessionId, node);
    const listing = this.#listings.get(sessionId);
    const entry = entrySchema.parse(parseJson(message.string()));
    if (listing?.node !== node || entry.summary.sessionId !== sessionId) {
      throw new Error(`the node ${node} listed a session that is not its own`);
    }
    this.#keep(listing, entry, message.data.length);
    await this.#show(listing);
  }

  #keep(listing: Listing, entry: Entry, bytes: number): void {
    this.#charge(listing.node, bytes - listing.bytes);
    Object.assign(listing, { entry, bytes });
  }

  #charge(node: string, bytes: number): void {
    const total = (this.#bytesOfNode.get(node) ?? 0) + bytes;
    if (total > MAX_BYTES_PER_NODE) throw new Error(`the node ${node} lists more than a hub keeps of one node`);
    this.#bytesOfNode.set(node, total);
  }

  /** Brings the inbox in line with a listing, after fetching what did not fit in it. */
  async #show(listing: Listing): Promise<void> {
    const { node, entry } = listing;
    if (!entry || !this.nodes.isRunning(node, entry.instance)) return;
    const { sessionId } = entry.summary;
    if (entry.waiting) {
      this.inbox.show(sessionId, entry.waiting);
      this.#changes.emit('change');
    } else if (!listing.fetching) {
      listing.fetching = true;
      const whole = await this.line.order(this.nodes.require(node), { kind: 'entry', sessionId }).finally(() => {
        listing.fetching = false;
      });
      const { waiting } = entrySchema.required().parse(whole);
      if (listing.entry === entry) this.#keep(listing, { ...entry, waiting }, JSON.stringify(whole).length);
      await this.#show(listing);
    }
  }
}
