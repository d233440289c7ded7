import type { DaemonEvent, EventBody, EventType, Origin } from '../../protocol/events.ts';
import type { StoredBatch } from '../../store/events.ts';
import type { Urgency } from '../../store/journal.ts';
import type { Store } from '../../store/store.ts';
import { EnvelopeEncoder, EventBatch, frameOf } from './batch.ts';
import type { Reader } from './reader.ts';

/** Text that has piled up this far is written without waiting for more. */
const EAGER_WRITE_LENGTH = 64 * 1024;

const concernsInbox = (type: EventType): boolean => type.startsWith('permission_') || type.startsWith('question_');

/** One session's events. Each is numbered and encoded once, stored with its batch, and only then offered to readers. */
export class EventLog {
  readonly readers = new Set<Reader>();
  /** The newest event that readers may see. */
  storedId: number;
  ended = false;
  readonly #encoder = new EnvelopeEncoder();
  #frames: string[] = [];
  #length = 0;
  /** The JSON of the unstored events that the inbox wants, by id. */
  readonly #forInbox = new Map<number, string>();

  constructor(
    readonly sessionId: string,
    private readonly store: Store,
    private readonly tellInbox: (event: DaemonEvent) => void,
  ) {
    this.storedId = store.events.newest(sessionId).lastId;
  }

  get lastId(): number {
    return this.storedId + this.#frames.length;
  }

  /** Whether a reader that has read up to `storedId` has seen all there will be. */
  get finished(): boolean {
    return this.ended && this.#frames.length === 0;
  }

  /** Returns the event's id. */
  append(event: EventBody, origin: Origin = {}, urgency: Urgency = 'now'): number {
    const id = this.lastId + 1;
    if (this.ended) return id;
    const frame = this.#encode(id, event, origin);
    this.#length += frame.length;
    if (this.#frames.push(frame) === 1) this.#enlist(urgency);
    else this.store.journal.schedule(this.#length > EAGER_WRITE_LENGTH && urgency === 'soon' ? 'now' : urgency);
    return id;
  }

  /** Changes an event that has not been stored, and that nobody has therefore seen. */
  replace(id: number, event: EventBody, origin: Origin): void {
    if (id > this.storedId && id <= this.lastId) this.#frames[id - this.storedId - 1] = this.#encode(id, event, origin);
  }

  /** Takes no more events. Readers are closed once they have read the last one. */
  end(): void {
    this.ended = true;
    for (const reader of this.readers) reader.catchUp();
  }

  #encode(id: number, event: EventBody, origin: Origin): string {
    const json = this.#encoder.encode(id, event.type, origin, this.store.serialize(event.data));
    if (concernsInbox(event.type)) this.#forInbox.set(id, json);
    return frameOf(id, event.type, json);
  }

  #enlist(urgency: Urgency): void {
    let batch: StoredBatch;
    const apply = (): void => {
      batch = { firstId: this.storedId + 1, lastId: this.lastId, frames: Buffer.from(this.#frames.join('')) };
      this.store.events.insert(this.sessionId, batch);
    };
    this.store.journal.write({ apply, committed: () => this.#publish(batch) }, urgency);
  }

  #publish({ firstId, lastId, frames }: StoredBatch): void {
    // A reader of another session in the same commit may already have caused further events here.
    this.#frames = this.#frames.slice(lastId - firstId + 1);
    this.#length = 0;
    this.storedId = lastId;
    if (this.#frames.length > 0) this.#enlist('now');
    for (const [id, json] of this.#forInbox) {
      if (id > lastId) break;
      this.#forInbox.delete(id);
      this.tellInbox(JSON.parse(json));
    }
    const batch = new EventBatch(frames);
    // After those who wait for the commit itself: the agent can go on while the readers are served.
    queueMicrotask(() => {
      for (const reader of this.readers) reader.offer(batch, firstId, lastId);
    });
  }
}
