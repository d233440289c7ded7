import { type JetStreamClient, jetstream } from '@nats-io/jetstream';
import { type Ending, isEnding } from '../../notify/notice.ts';
import { MAX_PAGE_SIZE } from '../../protocol/limits.ts';
import type { Core } from '../../sessions/core.ts';
import { summaryOf } from '../../sessions/summary.ts';
import { isConflict, type Nats } from '../connection.ts';
import { type Beat, type Entry, MAX_ENDINGS } from '../messages.ts';
import { PIECE_BYTES } from '../pieces.ts';
import { from } from '../subjects.ts';

const TIMEOUT_MS = 3000;
const MAX_PUBLISHED_AT_ONCE = 64;
/** After a write, further changes wait this long and share the next one. */
const PAUSE_MS = 20;

/** Keeps this node's part of the fleet's directory up to date: the latest state of each session, not its history. */
export class DirectoryWriter {
  readonly #jetstream: JetStreamClient;
  readonly #dirty = new Set<string>();
  /** For the sessions in memory: what was last published, and the latest events that ended something. */
  readonly #published = new Map<string, string>();
  readonly #endings = new Map<string, Ending[]>();
  readonly #claimed = new Set<string>();
  #nodeIsListed = false;
  #writing = false;

  constructor(
    private readonly core: Core,
    private readonly nats: Nats,
    private readonly node: string,
    private readonly beat: () => Beat,
  ) {
    this.#jetstream = jetstream(nats.connection, { timeout: TIMEOUT_MS });
    this.startOver();
    core.inbox.on('change', (event) => {
      if (!('sessionId' in event.data)) return;
      const { sessionId } = event.data;
      if (isEnding(event)) {
        this.#endings.set(sessionId, [...(this.#endings.get(sessionId) ?? []).slice(1 - MAX_ENDINGS), event]);
      }
      this.touch(sessionId);
    });
  }

  /** Has everything published again, since a server that was killed may have lost its latest writes. */
  startOver(): void {
    const { sessions } = this.core.store;
    this.#nodeIsListed = false;
    this.#published.clear();
    this.#claimed.clear();
    for (let page = sessions.page(MAX_PAGE_SIZE); ; page = sessions.page(MAX_PAGE_SIZE, page.next)) {
      for (const { id } of page.records) this.#dirty.add(id);
      if (page.next === undefined) return;
    }
  }

  entryFor(sessionId: string): Entry | undefined {
    const { core } = this;
    const record = core.store.sessions.find(sessionId);
    if (!record) return undefined;
    const questions = [...core.inbox.state.questions.values()].filter((question) => question.sessionId === sessionId);
    const waiting = {
      pending: core.inbox.requestsIn(sessionId),
      questions,
      endings: this.#endings.get(sessionId) ?? [],
    };
    return { instance: this.beat().instance, summary: summaryOf(core, record), waiting };
  }

  /** Publishes the session's entry soon. A failure is left to `refresh`. */
  touch(sessionId: string): void {
    this.#dirty.add(sessionId);
    this.#write().catch(() => {});
  }

  /** Publishes whatever has changed without a `touch`, and whatever failed earlier. */
  async refresh(): Promise<void> {
    const live = new Set(this.core.registry.live.map(({ id }) => id));
    for (const id of [...live, ...this.#published.keys()]) this.#dirty.add(id);
    if (!this.#nodeIsListed) await this.#jetstream.publish(from(this.node, 'node'), JSON.stringify(this.beat()));
    this.#nodeIsListed = true;
    await this.#write();
    for (const id of this.#published.keys()) {
      if (live.has(id) || this.#dirty.has(id)) continue;
      this.#published.delete(id);
      this.#endings.delete(id);
      this.#claimed.delete(id);
    }
  }

  async #write(): Promise<void> {
    if (this.#writing || !this.nats.connected) return;
    this.#writing = true;
    try {
      while (this.#dirty.size > 0) {
        const ids = this.#dirty.values();
        const batch = Array.from(
          { length: Math.min(this.#dirty.size, MAX_PUBLISHED_AT_ONCE) },
          () => ids.next().value as string,
        );
        const results = await Promise.allSettled(batch.map((id) => this.#publish(id)));
        for (const result of results) if (result.status === 'rejected') throw result.reason;
        if (results.some((result) => result.status === 'fulfilled' && result.value)) {
          await new Promise((resolve) => setTimeout(resolve, PAUSE_MS).unref());
        }
      }
    } finally {
      this.#writing = false;
    }
  }

  /** Returns whether there was anything new. */
  async #publish(sessionId: string): Promise<boolean> {
    this.#dirty.delete(sessionId);
    const entry = this.entryFor(sessionId);
    const whole = JSON.stringify(entry);
    if (!entry || this.#published.get(sessionId) === whole) return false;
    const fits = Buffer.byteLength(whole) <= PIECE_BYTES;
    const brief = { instance: entry.instance, summary: { ...entry.summary, pendingInteractions: [] } };
    try {
      this.#published.delete(sessionId);
      if (!this.#claimed.has(sessionId)) await this.#claim(sessionId);
      await this.#jetstream.publish(from(this.node, 'session', sessionId), fits ? whole : JSON.stringify(brief));
    } catch (error) {
      this.#dirty.add(sessionId);
      throw error;
    }
    this.#published.set(sessionId, whole);
    return true;
  }

  /** Unlike an entry, a claim is never replaced, so it keeps its place ahead of any other node's to the same id. */
  async #claim(sessionId: string): Promise<void> {
    await this.#jetstream
      .publish(from(this.node, 'claim', sessionId), '', { expect: { lastSubjectSequence: 0 } })
      .catch((error: unknown) => isConflict(error) || Promise.reject(error));
    this.#claimed.add(sessionId);
  }
}
