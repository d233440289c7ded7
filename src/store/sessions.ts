import type { AgentState } from '../protocol/operations/sessions.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

export interface SessionRecord {
  id: string;
  cwd: string;
  shared: boolean;
  closed: boolean;
  createdAt: string;
  createdBy: string;
  displayName?: string | undefined;
  /** The agent's own id for the session. Kept from the first prompt on: before that, it has nothing to load. */
  agentSessionId?: string | undefined;
  state: AgentState;
}

export interface ClientRecord {
  publicId: string;
  secretHash: string;
  person: string;
  /** The device that attached it. */
  deviceId: string;
  /** Each attach with the same id adds one, and each detach takes one away. */
  attachments: number;
}

type SessionRow = { seq: number; id: string; cwd: string; shared: number; closed: number; details: string };

const recordOf = ({ id, cwd, shared, closed, details }: SessionRow): SessionRecord => ({
  id,
  cwd,
  shared: shared === 1,
  closed: closed === 1,
  ...JSON.parse(details),
});

/** Sessions and the clients attached to them. */
export class SessionTable {
  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
  ) {}

  save({ id, cwd, shared, closed, ...details }: SessionRecord): void {
    const sql = `
      INSERT INTO sessions (id, cwd, shared, closed, details) VALUES (?, ?, ?, ?, ?) ON CONFLICT (id)
      DO UPDATE SET shared = excluded.shared, closed = excluded.closed, details = excluded.details`;
    this.journal.run('now', sql, id, cwd, Number(shared), Number(closed), JSON.stringify(details));
  }

  find(id: string): SessionRecord | undefined {
    const row = this.database.get<SessionRow>('SELECT * FROM sessions WHERE id = ?', id);
    return row && recordOf(row);
  }

  sharedIdIn(cwd: string): string | undefined {
    return this.database.get<SessionRow>('SELECT id FROM sessions WHERE shared AND NOT closed AND cwd = ?', cwd)?.id;
  }

  /** Newest first. */
  page(size: number, before = Number.MAX_SAFE_INTEGER): { records: SessionRecord[]; next: number | undefined } {
    const sql = 'SELECT * FROM sessions WHERE seq < ? ORDER BY seq DESC LIMIT ?';
    const rows = this.database.all<SessionRow>(sql, before, size + 1);
    return { records: rows.slice(0, size).map(recordOf), next: rows.length > size ? rows[size - 1]?.seq : undefined };
  }

  clientsOf(sessionId: string): ClientRecord[] {
    const columns = 'public_id AS publicId, secret_hash AS secretHash, person, device_id AS deviceId, attachments';
    return this.database.all(`SELECT ${columns} FROM clients WHERE session_id = ?`, sessionId);
  }

  clientCount(sessionId: string): number {
    const sql = 'SELECT count(*) AS count FROM clients WHERE session_id = ?';
    return this.database.get<{ count: number }>(sql, sessionId)?.count ?? 0;
  }

  saveClient(sessionId: string, { publicId, secretHash, person, deviceId, attachments }: ClientRecord): void {
    const sql = 'REPLACE INTO clients VALUES (?, ?, ?, ?, ?, ?)';
    this.journal.run('now', sql, sessionId, publicId, secretHash, person, deviceId, attachments);
  }

  deleteClient(sessionId: string, publicId: string): void {
    this.journal.run('now', 'DELETE FROM clients WHERE session_id = ? AND public_id = ?', sessionId, publicId);
  }

  deleteClientsOf(person: string): void {
    this.journal.run('now', 'DELETE FROM clients WHERE person = ?', person);
  }
}
