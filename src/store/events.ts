import type { Database } from './database.ts';
import { type Packed, pack, unpack } from './packing.ts';

/** Consecutive events of one session, encoded as they are sent. */
export interface StoredBatch {
  firstId: number;
  lastId: number;
  frames: Buffer;
}

export interface Retention {
  maxAgeMs: number;
  maxBytes: number;
}

const PRUNED_PER_STEP = 500;
/** Each session has its own page of `event_cursors`. Filled in bulk, a commit need not write one for every session. */
const MAX_UNINDEXED = 256;

const INDEXED_THROUGH = "(SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'events_indexed_through')";
const END = `max(${INDEXED_THROUGH}, (SELECT coalesce(max(position), 0) FROM event_batches))`;

/** The first or last of a session's batches with an event after an id, from the index or from the rows past it. */
function lookUp(columns: string, order: 'ASC' | 'DESC'): string {
  const match = 'session_id = ?1 AND last_id > ?2';
  const indexed = `(SELECT position FROM event_cursors WHERE ${match} ORDER BY last_id ${order} LIMIT 1)`;
  const recent = `(SELECT position FROM event_batches WHERE position > ${INDEXED_THROUGH} AND ${match} ORDER BY position ${order} LIMIT 1)`;
  const places = order === 'ASC' ? [indexed, recent] : [recent, indexed];
  return `SELECT ${columns} FROM event_batches WHERE position = coalesce(${places.join(', ')})`;
}

const BATCH_AFTER = lookUp('first_id AS firstId, last_id AS lastId, frames, unpacked_bytes AS unpackedBytes', 'ASC');
const NEWEST = lookUp('last_id AS lastId, stored_at AS storedAt', 'DESC');
const INSERT = `INSERT INTO event_batches VALUES (${END} + ?, ?, ?, ?, ?, ?, ?)`;

export class EventTable {
  /** Tells this store's event ids from another's. */
  readonly epoch: string;
  /** An earlier run may have left any number up to the limit. */
  #unindexed = MAX_UNINDEXED;

  constructor(private readonly database: Database) {
    this.epoch = database.get<{ value: string }>("SELECT value FROM meta WHERE key = 'epoch'")?.value ?? '';
  }

  /** Call it from a journal change. */
  insert(sessionId: string, batch: StoredBatch): void {
    const { firstId, lastId } = batch;
    const { frames, unpackedBytes } = pack(batch.frames, lastId - firstId + 1);
    this.database.run(INSERT, frames.length, sessionId, firstId, lastId, Date.now(), unpackedBytes, frames);
    if (++this.#unindexed >= MAX_UNINDEXED) this.index();
  }

  /** Brings `event_cursors` up to date, inside a transaction. */
  index(): void {
    this.#unindexed = 0;
    const recent = `SELECT session_id, last_id, position FROM event_batches WHERE position > ${INDEXED_THROUGH}`;
    this.database.run(`INSERT INTO event_cursors ${recent}`);
    this.database.run(`UPDATE meta SET value = ${END} WHERE key = 'events_indexed_through'`);
  }

  /** The oldest batch with an event after `id`. */
  batchAfter(sessionId: string, id: number): StoredBatch | undefined {
    const row = this.database.get<StoredBatch & Packed>(BATCH_AFTER, sessionId, id);
    return row && { firstId: row.firstId, lastId: row.lastId, frames: unpack(row) };
  }

  /** The batch that holds `id`, unless it has been pruned. */
  batchHolding(sessionId: string, id: number): StoredBatch | undefined {
    const batch = this.batchAfter(sessionId, id - 1);
    return batch && batch.firstId <= id ? batch : undefined;
  }

  newest(sessionId: string): { lastId: number; storedAt?: number } {
    return (
      this.database.get(NEWEST, sessionId, 0) ??
      this.database.get('SELECT pruned_through AS lastId FROM sessions WHERE id = ?', sessionId) ?? { lastId: 0 }
    );
  }

  /** Deletes some of the oldest batches that are past retention, from a journal change. Returns whether more may be. */
  pruneStep({ maxAgeMs, maxBytes }: Retention): boolean {
    type Row = { position: number; sessionId: string; lastId: number; expired: number };
    const oldest = `
      SELECT position, session_id AS sessionId, last_id AS lastId,
        stored_at < ? OR position <= (SELECT max(position) FROM event_batches) - ? AS expired
      FROM event_batches ORDER BY position LIMIT 1`;
    for (let pruned = 0; pruned < PRUNED_PER_STEP; pruned++) {
      const batch = this.database.get<Row>(oldest, Date.now() - maxAgeMs, maxBytes);
      if (!batch?.expired) return false;
      this.database.run('UPDATE sessions SET pruned_through = ? WHERE id = ?', batch.lastId, batch.sessionId);
      this.database.run(
        'DELETE FROM event_cursors WHERE session_id = ? AND last_id = ?',
        batch.sessionId,
        batch.lastId,
      );
      this.database.run('DELETE FROM event_batches WHERE position = ?', batch.position);
    }
    return true;
  }
}
