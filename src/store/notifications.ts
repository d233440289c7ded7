import type { PushAddress, PushKeys } from '../protocol/push.ts';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';

/** A device is one browser, but several may share the owner token. Past this number the oldest gives way. */
export const MAX_SUBSCRIPTIONS_PER_DEVICE = 8;

export interface SubscriptionRecord extends PushAddress {
  person: string;
  deviceId: string;
  /** The subscription lasts only as long as this credential does. */
  credentialHash: string;
  /** Whether the browser reached the daemon from its own machine. */
  loopback: boolean;
}

interface Storage {
  database: Database;
  journal: Journal;
}

/** Push subscriptions and the key that they were made with. */
export class PushTable {
  /** Every request asks for them all. */
  #all: SubscriptionRecord[] | undefined;

  constructor(private readonly storage: Storage) {}

  keys(): PushKeys | undefined {
    const row = this.storage.database.get<{ value: string }>(`SELECT value FROM meta WHERE key = 'push_keys'`);
    return row && JSON.parse(row.value);
  }

  /** The first pair stays, since every subscription is bound to it. */
  offerKeys(keys: PushKeys): void {
    this.storage.journal.run('synced', `INSERT OR IGNORE INTO meta VALUES ('push_keys', ?)`, JSON.stringify(keys));
  }

  all(): SubscriptionRecord[] {
    const sql = 'SELECT json_group_array(json(details)) AS list FROM push_subscriptions';
    this.#all ??= JSON.parse(this.storage.database.get<{ list: string }>(sql)?.list ?? '[]') as SubscriptionRecord[];
    return this.#all;
  }

  find(endpoint: string): SubscriptionRecord | undefined {
    const sql = 'SELECT details FROM push_subscriptions WHERE endpoint = ?';
    const row = this.storage.database.get<{ details: string }>(sql, endpoint);
    return row && JSON.parse(row.details);
  }

  save(record: SubscriptionRecord): void {
    const { endpoint, person, credentialHash } = record;
    const insert = 'REPLACE INTO push_subscriptions VALUES (NULL, ?, ?, ?, ?)';
    this.#change(insert, endpoint, person, credentialHash, JSON.stringify(record));
    const trim = `DELETE FROM push_subscriptions WHERE seq IN (
      SELECT seq FROM push_subscriptions WHERE credential_hash = ?
      ORDER BY seq DESC LIMIT -1 OFFSET ${MAX_SUBSCRIPTIONS_PER_DEVICE})`;
    this.#change(trim, credentialHash);
  }

  delete({ endpoint, person }: Pick<SubscriptionRecord, 'endpoint' | 'person'>): void {
    const sql = 'DELETE FROM push_subscriptions WHERE endpoint = ? AND person = ?';
    this.#change(sql, endpoint, person);
  }

  #change(sql: string, ...values: string[]): void {
    const apply = (): void => {
      this.storage.database.run(sql, ...values);
      this.#all = undefined;
    };
    this.storage.journal.write({ apply }, 'synced');
  }
}

/** What the notifier must not forget in a restart. The store does not look inside the records. */
export class NotifierTable<Item extends { id: string }> {
  constructor(
    private readonly storage: Storage,
    private readonly table: 'outbox' | 'announced',
  ) {}

  /** Oldest first. */
  all(): Item[] {
    const rows = this.storage.database.all<{ item: string }>(`SELECT item FROM ${this.table} ORDER BY rowid`);
    return rows.map(({ item }) => JSON.parse(item));
  }

  save(item: Item): void {
    const sql = `INSERT INTO ${this.table} VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET item = excluded.item`;
    this.storage.journal.run('now', sql, item.id, JSON.stringify(item));
  }

  delete(id: string): void {
    this.storage.journal.run('soon', `DELETE FROM ${this.table} WHERE id = ?`, id);
  }
}
