import { messageOf } from '../../protocol/errors.ts';
import type { EventBody, Origin } from '../../protocol/events.ts';
import type { EventTable } from '../../store/events.ts';
import type { Sink, Subscription } from '../interface.ts';
import { EventBatch } from './batch.ts';
import type { EventLog } from './log.ts';

/** How much is read from disk before other work gets a turn. */
const PAGE_BYTES = 256 * 1024;
/** More than this are joined: waiting in a full socket, each would take memory of its own. */
const MAX_PARTS = 8;

export interface Cursor {
  after: number | string;
  epoch: string | undefined;
}

/** A position in a session's log. It holds no queue: when it falls behind, it reads what it missed from disk. */
export class Reader implements Subscription {
  #cursor: number;
  /** Set while the sink is full, or while a page of a catch-up waits its turn. */
  #waiting = false;
  #replay: { through: number; count: number } | undefined;

  constructor(
    private readonly log: EventLog,
    after: number,
    private readonly table: EventTable,
    private readonly sink: Sink,
    private readonly onClose: () => void,
  ) {
    this.#cursor = after;
    log.readers.add(this);
  }

  /** Goes back to a client's cursor or, if that is not from this log, to the beginning. */
  rewind({ after, epoch }: Cursor): void {
    const id = /^\d+$/.test(String(after)) ? Number(after) : Number.NaN;
    const otherEpoch = epoch !== undefined && epoch !== this.table.epoch;
    this.#replay = { through: this.log.storedId, count: 0 };
    if (!otherEpoch && id <= this.log.storedId) {
      this.#cursor = id;
      return;
    }
    const earliestAvailableId = this.table.batchAfter(this.log.sessionId, 0)?.firstId ?? this.log.storedId + 1;
    const detail = otherEpoch ? 'epoch_mismatch' : undefined;
    this.#cursor = earliestAvailableId - 1;
    const lastDeliveredId = Number.isSafeInteger(id) ? id : 0;
    this.tell([
      { type: 'state_resync_required', data: { reason: 'epoch_reset', detail, lastDeliveredId, earliestAvailableId } },
    ]);
  }

  /** Sends events that are not in the log. */
  tell(events: readonly (EventBody & Origin)[]): void {
    if (events.length > 0) this.#send(EventBatch.unstored(events));
  }

  offer(batch: EventBatch, firstId: number, lastId: number): void {
    if (!this.#waiting && firstId === this.#cursor + 1) {
      this.#cursor = lastId;
      this.#send(batch);
    }
    this.catchUp();
  }

  resume(): void {
    this.#waiting = false;
    this.catchUp();
  }

  close(): void {
    if (this.log.readers.delete(this)) this.onClose();
  }

  catchUp(): void {
    if (this.#waiting || !this.log.readers.has(this)) return;
    try {
      const through = this.#replay?.through ?? this.log.storedId;
      if (this.#cursor < through) this.#sendPage(through);
      if (this.#replay && this.#cursor >= through) this.#endReplay(this.#replay.count);
    } catch (error) {
      this.tell([
        {
          type: 'stream_error',
          data: { error: `Cannot read the store: ${messageOf(error)}`, code: 'store_unavailable' },
        },
      ]);
      this.#end();
      return;
    }
    if (this.#cursor >= this.log.storedId) {
      if (this.log.finished) this.#end();
    } else if (!this.#waiting) {
      this.#waiting = true;
      setImmediate(() => this.resume());
    }
  }

  #sendPage(through: number): void {
    const page = this.table.page(this.log.sessionId, this.#cursor, through, PAGE_BYTES);
    const stored = page.filter(({ firstId }) => firstId <= through);
    const parts: Buffer[] = [];
    for (const { firstId, lastId, frames } of stored) {
      if (firstId > this.#cursor + 1) parts.push(this.#skipTo(firstId));
      parts.push(firstId > this.#cursor ? frames : new EventBatch(frames).from(this.#cursor + 1).bytes);
      if (this.#replay) this.#replay.count += lastId - this.#cursor;
      this.#cursor = lastId;
    }
    if (stored.length === 0) parts.push(this.#skipTo(through + 1));
    this.#send(new EventBatch(parts.length > MAX_PARTS ? Buffer.concat(parts) : parts));
  }

  /** Moves past events that have been pruned, and returns the frame that says so. */
  #skipTo(earliestAvailableId: number): Buffer {
    const data = { reason: 'ring_evicted', lastDeliveredId: this.#cursor, earliestAvailableId } as const;
    this.#cursor = earliestAvailableId - 1;
    return EventBatch.unstored([{ type: 'state_resync_required', data }]).bytes;
  }

  #endReplay(replayedCount: number): void {
    this.#replay = undefined;
    const ids = replayedCount > 0 && { lastReplayedEventId: this.#cursor, lastEventId: this.#cursor };
    this.tell([{ type: 'replay_complete', data: { replayedCount, ...ids } }]);
  }

  #send(batch: EventBatch): void {
    if (!this.sink.write(batch)) this.#waiting = true;
  }

  #end(): void {
    this.close();
    this.sink.end();
  }
}
