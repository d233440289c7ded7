import { IDEMPOTENCY_RETENTION_MS } from '../protocol/limits.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

export interface KeyUse {
  inputHash: string;
  /** JSON. Null while the call runs, and for good if the daemon died meanwhile. */
  result: string | null;
}

export class IdempotencyTable {
  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
  ) {}

  find(keyHash: string): KeyUse | undefined {
    const sql = 'SELECT input_hash AS inputHash, result FROM idempotency_keys WHERE key_hash = ?';
    return this.database.get(sql, keyHash);
  }

  save(keyHash: string, { inputHash, result }: KeyUse): void {
    const sql = 'REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?)';
    this.journal.run('synced', sql, keyHash, inputHash, result, Date.now());
  }

  delete(keyHash: string): void {
    this.journal.run('now', 'DELETE FROM idempotency_keys WHERE key_hash = ?', keyHash);
  }

  prune(): void {
    this.journal.run('soon', 'DELETE FROM idempotency_keys WHERE used_at < ?', Date.now() - IDEMPOTENCY_RETENTION_MS);
  }
}
