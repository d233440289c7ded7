import { type AuditEntry, isFiltered } from '../protocol/audit.ts';
import { subjectOf } from '../protocol/audit-text.ts';
import { AssentError } from '../protocol/errors.ts';
import { MAX_PAGE_BYTES } from '../protocol/limits.ts';
import type { AuditFilter } from '../protocol/operations/daemon.ts';
import type { Output, ParsedInput } from '../protocol/operations/index.ts';
import { type ChainHead, EMPTY_CHAIN } from './audit-chain.ts';
import { AuditIndex, type Order } from './audit-index.ts';
import type { Database } from './database.ts';

export interface AuditRow extends ChainHead {
  /** The JSON text that the hash covers. */
  body: string;
}

export function entryOf({ seq, body, hash }: AuditRow): AuditEntry {
  try {
    return { ...JSON.parse(body), hash };
  } catch {
    throw new AssentError('store_unavailable', `Audit entry ${seq} is damaged. Run \`assent audit verify\`.`);
  }
}

/** Reads the trail, and never writes. */
export class AuditReader {
  protected readonly index: AuditIndex;

  constructor(protected readonly database: Database) {
    this.index = new AuditIndex(database);
  }

  head(): ChainHead {
    const row = this.database.get<ChainHead>('SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1');
    return row ? { seq: row.seq, hash: row.hash } : EMPTY_CHAIN;
  }

  page({ order, cursor, limit, subjects: wantsSubjects, ...filter }: ParsedInput<'listAudit'>): Output<'listAudit'> {
    const page: Output<'listAudit'> = { entries: [], head: this.head() };
    const subjects = new Map<string, string>();
    let position = cursor ?? (order === 'asc' ? 0 : page.head.seq + 1);
    let bytesRead = 0;
    for (const row of isFiltered(filter) ? this.#matching(filter, order, position) : this.rows(order, position)) {
      if (page.entries.length === limit || bytesRead > MAX_PAGE_BYTES) {
        page.nextCursor = position;
        break;
      }
      const entry = entryOf(row);
      page.entries.push(entry);
      bytesRead += row.body.length;
      position = row.seq;

      const { requestId, type } = entry;
      if (!wantsSubjects || requestId === undefined || subjects.has(requestId)) continue;
      const [request] = type === 'request' ? [row] : this.#matching({ requestId, type: 'request' }, 'desc', row.seq);
      if (request) subjects.set(requestId, subjectOf(request === row ? entry : entryOf(request)));
      // A vote is small, but the request that it is about may be huge.
      if (request && request !== row) bytesRead += request.body.length;
    }
    return wantsSubjects ? { ...page, subjects: Object.fromEntries(subjects) } : page;
  }

  /** Every row past `cursor`, without the help of the index. */
  *rows(order: Order, cursor: number): Generator<AuditRow> {
    const sql = `SELECT seq, hash, body FROM audit WHERE seq ${order === 'asc' ? '>' : '<'} ? ORDER BY seq ${order} LIMIT 1`;
    for (let row = this.database.get<AuditRow>(sql, cursor); row; row = this.database.get<AuditRow>(sql, row.seq)) {
      yield row;
    }
  }

  *#matching(filter: AuditFilter, order: Order, cursor: number): Generator<AuditRow> {
    for (const seq of this.index.search(filter, order, cursor)) {
      const row = this.database.get<AuditRow>('SELECT seq, hash, body FROM audit WHERE seq = ?', seq);
      if (row) yield row;
    }
  }
}
