import type { AuditEntry, AuditRecord } from '../protocol/audit.ts';
import { type ChainHead, chainHash } from './audit-chain.ts';
import { AuditReader, type AuditRow, entryOf } from './audit-reader.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

/** The index is written well after the entries, so that no approval waits for it. */
const INDEX_DELAY_MS = 1000;

/** The append-only trail. Each entry's hash covers its JSON text and the hash before it. */
export class AuditTable extends AuditReader {
  /** Called with each entry once it is committed. */
  onEntry: ((entry: AuditEntry) => void) | undefined;
  /** Of what has been committed since the store was opened. */
  readonly totals = { allowed: 0, rejected: 0, cancelled: 0, votes: 0, refusals: 0, unasked: 0 };
  #indexTimer: NodeJS.Timeout | undefined;
  /** The last entry that was written. It stands unless a commit has failed since. */
  #written: (ChainHead & { failures: number }) | undefined;

  constructor(
    database: Database,
    private readonly journal: Journal,
    private readonly serialize: (value: unknown) => string,
  ) {
    super(database);
  }

  /** `record` is read when it is committed, so that a decision can be voided if the first attempt fails. */
  append(record: AuditRecord): void {
    const at = new Date().toISOString();
    let row: AuditRow;
    const apply = (): void => {
      const head = this.#written?.failures === this.journal.failures ? this.#written : this.head();
      const seq = head.seq + 1;
      const body = this.serialize({ seq, at, ...record });
      row = { seq, body, hash: chainHash(head.hash, body) };
      this.database.run('INSERT INTO audit VALUES (?, ?, ?, ?)', seq, at, row.hash, body);
      this.#written = { seq, hash: row.hash, failures: this.journal.failures };
    };
    const committed = (): void => {
      this.#count(record);
      this.index.offer(row.seq, at, record);
      this.#indexTimer ??= setTimeout(() => this.saveIndex(), INDEX_DELAY_MS).unref();
      this.onEntry?.(entryOf(row));
    };
    // A request approves nothing, and the sync of its decision covers it.
    this.journal.write({ apply, committed }, record.type === 'request' ? 'now' : 'synced');
  }

  #count({ type, outcome, count = 1 }: AuditRecord): void {
    if (type === 'vote') this.totals.votes++;
    else if (outcome === 'refused') this.totals.refusals += Number(count);
    else if (outcome && (type === 'decision' || type === 'unasked')) this.totals[outcome]++;
  }

  saveIndex(): void {
    this.#indexTimer = undefined;
    if (this.journal.failure) return;
    try {
      const change = this.index.save();
      if (change) this.journal.write(change, 'soon');
    } catch {
      // The trail could not be read back. The next search reports that, and the next entry brings another try.
    }
  }
}
