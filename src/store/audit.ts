import { createHash } from 'node:crypto';
import type { AuditEntry, AuditRecord } from '../protocol/audit.ts';
import { MAX_PAGE_BYTES } from '../protocol/limits.ts';
import type { Output, ParsedInput } from '../protocol/operations/index.ts';
import type { Database, SqlValue } from './database.ts';
import type { Journal } from './journal.ts';

export interface ChainHead {
  seq: number;
  hash: string;
}

export const EMPTY_CHAIN: ChainHead = { seq: 0, hash: '0'.repeat(64) };

export const chainHash = (previous: string, body: string): string =>
  createHash('sha256').update(previous).update(body).digest('hex');

/** The append-only trail. Each entry's hash covers its JSON text and the hash before it. */
export class AuditTable {
  /** Called with each entry once it is committed. */
  onEntry: ((entry: AuditEntry) => void) | undefined;

  constructor(
    private readonly database: Database,
    private readonly journal: Journal,
    private readonly serialize: (value: unknown) => string,
  ) {}

  /** `record` is read when it is committed, so that a decision can be voided if the first attempt fails. */
  append(record: AuditRecord): void {
    const at = new Date().toISOString();
    let stored: { body: string; hash: string };
    const apply = (): void => {
      const head = this.head();
      const seq = head.seq + 1;
      const body = this.serialize({ seq, at, ...record });
      stored = { body, hash: chainHash(head.hash, body) };
      const { type, sessionId = null, requestId = null, person = null, outcome = null } = record;
      const sql = 'INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)';
      this.database.run(sql, seq, at, type, sessionId, requestId, person, outcome, stored.hash, body);
    };
    // A request approves nothing, and the sync of its decision covers it.
    const urgency = record.type === 'request' ? 'now' : 'synced';
    this.journal.write({ apply, committed: () => this.onEntry?.(entryOf(stored)) }, urgency);
  }

  head(): ChainHead {
    const row = this.database.get<ChainHead>('SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1');
    return row ? { seq: row.seq, hash: row.hash } : EMPTY_CHAIN;
  }

  page({ order, cursor, limit, ...filter }: ParsedInput<'listAudit'>): Output<'listAudit'> {
    const instant = (time: string | undefined): string | undefined => time && new Date(time).toISOString();
    const conditions = Object.entries({
      'person = ?': filter.person,
      'session_id = ?': filter.sessionId,
      'request_id = ?': filter.requestId,
      'type = ?': filter.type,
      'outcome = ?': filter.outcome,
      'at >= ?': instant(filter.since),
      'at < ?': instant(filter.until),
    }).filter((condition): condition is [string, string] => condition[1] !== undefined);
    const where = [order === 'asc' ? 'seq > ?' : 'seq < ?', ...conditions.map(([sql]) => sql)].join(' AND ');
    const values: SqlValue[] = conditions.map(([, value]) => value);
    const next = `SELECT seq, body, hash FROM audit WHERE ${where} ORDER BY seq ${order} LIMIT 1`;

    const head = this.head();
    const entries: AuditEntry[] = [];
    let position = cursor ?? (order === 'asc' ? 0 : head.seq + 1);
    for (let bytes = 0; ; ) {
      const row = this.database.get<ChainHead & { body: string }>(next, position, ...values);
      if (!row) return { entries, head };
      if (entries.length === limit || bytes > MAX_PAGE_BYTES) return { entries, head, nextCursor: position };
      entries.push(entryOf(row));
      bytes += row.body.length;
      position = row.seq;
    }
  }
}

const entryOf = ({ body, hash }: { body: string; hash: string }): AuditEntry => ({ ...JSON.parse(body), hash });
