import type { Database } from './database.ts';
import { type Packed, pack, unpack } from './packing.ts';

/** Consecutive events of one session, encoded as they are sent. */
export interface StoredBatch {
  firstId: number;
  lastId: number;
  frames: Buffer;
}

type Columns = Omit<StoredBatch & Packed, 'frames'>;

export interface Retention {
  maxAgeMs: number;
  maxBytes: number;
}

const PRUNED_PER_STEP = 500;
/** Each session has its own page of `event_cursors`. Filled in bulk, a commit need not write one for every session. */
const MAX_UNINDEXED = 256;

const INDEXED_THROUGH = "(SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'events_indexed_through')";
const END = `max(${INDEXED_THROUGH}, (SELECT coalesce(max(position), 0) FROM event_batches))`;

/** Where the first or last of a session's batches with an event after an id is, from the index or the rows past it. */
function positionAfter(id: string, order: 'ASC' | 'DESC'): string {
  const match = `session_id = ?1 AND last_id > ${id}`;
  const indexed = `(SELECT position FROM event_cursors WHERE ${match} ORDER BY last_id ${order} LIMIT 1)`;
  const recent = `(SELECT position FROM event_batches WHERE position > ${INDEXED_THROUGH} AND ${match} ORDER BY position ${order} LIMIT 1)`;
  return order === 'ASC' ? `coalesce(${indexed}, ${recent})` : `coalesce(${recent}, ${indexed})`;
}

const BATCHES =
  'SELECT first_id AS firstId, last_id AS lastId, frames, unpacked_bytes AS unpackedBytes FROM event_batches';
const BATCH_AFTER = `${BATCHES} WHERE position = ${positionAfter('?2', 'ASC')}`;
/** Text at a model's pace makes many small rows, and a query for each would cost more than the rows do. */
const PAGE = `
  WITH RECURSIVE page (place, reached, bytes) AS (
    VALUES (NULL, ?2, 0)
    UNION ALL
    SELECT position, last_id, bytes + coalesce(unpacked_bytes, length(frames))
    FROM page JOIN event_batches ON position = ${positionAfter('reached', 'ASC')}
    WHERE reached < ?3 AND bytes < ?4
  )
  ${BATCHES} WHERE position IN (SELECT place FROM page) ORDER BY position`;
const NEWEST = `SELECT last_id AS lastId, stored_at AS storedAt FROM event_batches WHERE position = ${positionAfter('0', 'DESC')}`;
const INSERT = `INSERT INTO event_batches VALUES (${END} + ?, ?, ?, ?, ?, ?, ?)`;

function batchIn({ firstId, lastId, unpackedBytes }: Columns, frames: Buffer): StoredBatch {
  return { firstId, lastId, frames: unpack({ frames, unpackedBytes }) };
}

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
    const row = this.database.get<Columns & { frames: Buffer }>(BATCH_AFTER, sessionId, id);
    return row && batchIn(row, row.frames);
  }

  /** The batches after an id, up to the one that reaches `through` or brings them to `bytes`. */
  page(sessionId: string, after: number, through: number, bytes: number): StoredBatch[] {
    const rows = this.database.all<Columns & { frames: ArrayBuffer }>(PAGE, sessionId, after, through, bytes);
    return rows.map((row) => batchIn(row, Buffer.from(row.frames)));
  }

  /** The batch that holds `id`, unless it has been pruned. */
  batchHolding(sessionId: string, id: number): StoredBatch | undefined {
    const batch = this.batchAfter(sessionId, id - 1);
    return batch && batch.firstId <= id ? batch : undefined;
  }

  newest(sessionId: string): { lastId: number; storedAt?: number } {
    return (
      this.database.get(NEWEST, sessionId) ??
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
