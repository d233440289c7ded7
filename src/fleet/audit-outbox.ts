import { type JetStreamClient, jetstream, jetstreamManager } from '@nats-io/jetstream';
import type { AuditEntry } from '../protocol/audit.ts';
import { AssentError } from '../protocol/errors.ts';
import { isConflict, type Nats } from './connection.ts';
import { PIECE_BYTES, split } from './pieces.ts';
import { AUDIT_STREAM, from } from './subjects.ts';

export const MAX_ENTRIES_PER_MESSAGE = 500;
const TIMEOUT_MS = 3000;

/** One message of a chain. Entries too large for it are stored beforehand, in the messages that `parts` numbers. */
export interface AuditMessage {
  head: { seq: number; hash: string };
  /** The place in the stream of the chain's message before this one. */
  previous: number;
  entries?: AuditEntry[];
  parts?: number[];
}

/** Up to `limit` of a chain's entries after `seq`, oldest first. */
export type Chain = (seq: number, limit: number) => AuditEntry[];

/**
 * Copies an audit chain to JetStream. The chain itself is the outbox. Each message names the one that it must follow,
 * so a repeat is refused however late it comes.
 */
export class AuditOutbox {
  /** The last entry that is known to be in the stream. */
  publishedThrough = 0;
  #flushing: Promise<void> = Promise.resolve();
  readonly #jetstream: JetStreamClient;
  /** Undefined when it has to be read from JetStream again. */
  #position: { streamSeq: number; seq: number } | undefined;

  constructor(
    private readonly nats: Nats,
    private readonly node: string,
    private readonly chain: Chain,
  ) {
    this.#jetstream = jetstream(nats.connection, { timeout: TIMEOUT_MS });
  }

  /** Throws `node_name_taken` if JetStream holds another chain under this name. */
  async locate(): Promise<{ streamSeq: number; seq: number }> {
    const manager = await jetstreamManager(this.nats.connection, { checkAPI: false, timeout: TIMEOUT_MS });
    const last = await manager.direct.getMessage(AUDIT_STREAM, { last_by_subj: from(this.node, 'audit') });
    if (!last) return { streamSeq: 0, seq: 0 };
    const { seq, hash } = last.json<AuditMessage>().head;
    const [own] = this.chain(seq - 1, 1);
    // A hub keeps only the end of its chain, which may be past what a lagging replica has just answered.
    if (own && own.seq > seq) throw new Error('JetStream is behind');
    if (own?.hash === hash) return { streamSeq: last.seq, seq };
    const problem = `The fleet holds the audit trail of another node named "${this.node}", or of a later state of this one`;
    throw new AssentError('node_name_taken', `${problem}. Choose another --node.`);
  }

  /** Has the next `flush` look at what JetStream holds: a server that was killed may have lost its latest writes. */
  doubt(): void {
    this.#position = undefined;
  }

  /** Publishes all that is new. After a failure, the next call finds out what arrived. */
  flush(): Promise<void> {
    const publish = (): Promise<void> => this.#publishAll();
    this.#flushing = this.#flushing.then(publish, publish);
    return this.#flushing;
  }

  /** Notes how far another writer of the same chain has come. If this copy of it is behind, a later call will tell. */
  async follow(): Promise<void> {
    if (this.#next(this.publishedThrough).length === 0) return;
    const position = await this.locate().catch(() => undefined);
    this.publishedThrough = position?.seq ?? this.publishedThrough;
  }

  async #publishAll(): Promise<void> {
    let position = this.#position ?? (await this.locate());
    this.#position = undefined;
    for (let entries = this.#next(position.seq); entries.length > 0; entries = this.#next(position.seq)) {
      const { seq, hash } = entries.at(-1) as AuditEntry;
      const message: AuditMessage = {
        head: { seq, hash },
        previous: position.streamSeq,
        ...(await this.#stow(entries)),
      };
      const expect = { lastSubjectSequence: position.streamSeq };
      // The second guard that `isConflict` calls for. No other node knows the hash, so none can use the id up.
      const msgID = `${position.streamSeq}.${entries[0]?.hash}`;
      position = await this.#jetstream
        .publish(from(this.node, 'audit'), JSON.stringify(message), { expect, msgID })
        .then(
          (stored) => (stored.duplicate ? this.locate() : { streamSeq: stored.seq, seq }),
          (error: unknown) => (isConflict(error) ? this.locate() : Promise.reject(error)),
        );
    }
    this.#position = position;
    this.publishedThrough = position.seq;
  }

  #next(seq: number): AuditEntry[] {
    return this.chain(seq, MAX_ENTRIES_PER_MESSAGE);
  }

  async #stow(entries: AuditEntry[]): Promise<Pick<AuditMessage, 'entries' | 'parts'>> {
    const bytes = Buffer.from(JSON.stringify(entries));
    if (bytes.length <= PIECE_BYTES) return { entries };
    const parts: number[] = [];
    for (const piece of split(bytes))
      parts.push((await this.#jetstream.publish(from(this.node, 'audit-part'), piece)).seq);
    return { parts };
  }
}
