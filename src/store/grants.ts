import type { Grant } from '../protocol/permissions.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

export interface GrantRecord {
  grant: Grant;
  /** A digest of the exact action, and of the terms under which it was approved. */
  actionHash: string;
}

export class GrantTable {
  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
    private readonly serialize: (value: unknown) => string,
  ) {}

  all(): GrantRecord[] {
    return this.database
      .all<{ actionHash: string; details: string }>('SELECT action_hash AS actionHash, details FROM grants')
      .map(({ actionHash, details }) => ({ actionHash, grant: JSON.parse(details) }));
  }

  insert({ grant, actionHash }: GrantRecord): void {
    const sql = 'INSERT INTO grants VALUES (?, ?, ?, ?)';
    this.journal.run('synced', sql, grant.grantId, grant.sessionId, actionHash, this.serialize(grant));
  }

  delete(grantId: string): void {
    this.journal.run('synced', 'DELETE FROM grants WHERE id = ?', grantId);
  }
}
