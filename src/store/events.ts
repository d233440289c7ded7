import type { Database } from './database.ts';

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
const BATCH = 'SELECT first_id AS firstId, last_id AS lastId, frames FROM event_batches WHERE session_id = ?';

export class EventTable {
  /** Tells this store's event ids from another's. */
  readonly epoch: string;

  constructor(private readonly database: Database) {
    this.epoch = database.get<{ value: string }>("SELECT value FROM meta WHERE key = 'epoch'")?.value ?? '';
  }

  /** Call it from a journal change. */
  insert(sessionId: string, { firstId, lastId, frames }: StoredBatch): void {
    this.database.run(
      'INSERT INTO event_batches VALUES ((SELECT coalesce(max(position), 0) + ? FROM event_batches), ?, ?, ?, ?, ?)',
      frames.length,
      sessionId,
      firstId,
      lastId,
      Date.now(),
      frames,
    );
  }

  /** The oldest batch with an event after `id`. */
  batchAfter(sessionId: string, id: number): StoredBatch | undefined {
    return this.database.get(`${BATCH} AND last_id > ? ORDER BY last_id LIMIT 1`, sessionId, id);
  }

  /** The batch that holds `id`, unless it has been pruned. */
  batchHolding(sessionId: string, id: number): StoredBatch | undefined {
    const batch = this.batchAfter(sessionId, id - 1);
    return batch && batch.firstId <= id ? batch : undefined;
  }

  newest(sessionId: string): { lastId: number; storedAt?: number } {
    const newest = 'SELECT last_id AS lastId, stored_at AS storedAt FROM event_batches WHERE session_id = ?';
    return (
      this.database.get(`${newest} ORDER BY last_id DESC LIMIT 1`, sessionId) ??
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
      this.database.run('DELETE FROM event_batches WHERE position = ?', batch.position);
    }
    return true;
  }
}
