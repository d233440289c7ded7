import { statSync } from 'node:fs';
import Libsql from 'libsql';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { MIGRATIONS } from './migrations.ts';

/** No booleans: libsql aborts the process on one. */
export type SqlValue = string | number | Buffer | null;

/** One SQLite connection, with its statements prepared once. */
export class Database {
  readonly #connection: Libsql.Database;
  readonly #statements = new Map<string, Libsql.Statement>();

  constructor(path: string) {
    this.#connection = new Libsql(path);
  }

  exec(script: string): void {
    this.#connection.exec(script);
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.#prepare(sql).run(values);
  }

  /** Prefer this to `all` on hot paths: each `all` holds native memory until the next garbage collection. */
  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.#prepare(sql).get(values) as Row | undefined;
  }

  /** Gives a blob as an `ArrayBuffer`, where `get` gives a `Buffer`. */
  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#prepare(sql).all(values) as Row[];
  }

  /** Every commit survives a crash of the process. A synced one survives a power cut too. */
  transaction(changes: () => void, { synced = false } = {}): void {
    if (synced) this.exec('PRAGMA synchronous = FULL');
    try {
      this.exec('BEGIN IMMEDIATE');
      changes();
      this.exec('COMMIT');
    } finally {
      // SQLite rolls back by itself after some errors, such as a full disk.
      if (this.#connection.inTransaction) this.exec('ROLLBACK');
      if (synced) this.exec('PRAGMA synchronous = NORMAL');
    }
  }

  close(): void {
    this.#statements.clear();
    this.#connection.close();
  }

  #prepare(sql: string): Libsql.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }
}

function migrate(database: Database): void {
  const version = database.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
  if (version > MIGRATIONS.length) {
    throw new Error(`it has format ${version}, from a newer Assent; this one reads up to ${MIGRATIONS.length}`);
  }
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864');
  if (version === MIGRATIONS.length) return;
  const script = `${MIGRATIONS.slice(version).join('')} PRAGMA user_version = ${MIGRATIONS.length}`;
  database.transaction(() => database.exec(script), { synced: true });
}

/** From SQLite, or from zlib on a damaged batch. */
export const isStoreError = (error: unknown): boolean =>
  /^(SQLITE|Z)_/.test(String((error as { code?: unknown }).code));

export function cannotOpen(path: string, cause: unknown): AssentError {
  const fix = 'It was left as it is. Fix the cause, restore a backup, or choose another --state-dir.';
  return new AssentError('store_unavailable', `Cannot open ${path}: ${messageOf(cause)}. ${fix}`);
}

/** SQLite would take either for a new store, delete the log, and so forget the people and the audit trail. */
function requireNotLost(path: string): void {
  const sizeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;
  if (sizeOf(path) === 0) throw new Error('the file is empty (to start afresh, delete it)');
  if (sizeOf(path) === undefined && sizeOf(`${path}-wal`)) throw new Error('it is missing, but its -wal file is there');
}

/** Opens the store at `path`, creating or upgrading it as needed. */
export function openDatabase(path: string): Database {
  try {
    requireNotLost(path);
    const database = new Database(path);
    migrate(database);
    return database;
  } catch (error) {
    throw cannotOpen(path, error);
  }
}

/** An open transaction is a lock that the system releases however the process ends. Returns what releases it. */
export function lockExclusively(path: string): () => void {
  const lock = new Database(path);
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code !== 'SQLITE_BUSY') throw error;
    throw new AssentError('state_locked', `Another daemon holds ${path}. Stop it, or choose another --state-dir.`);
  }
  return () => {
    lock.exec('ROLLBACK');
    lock.close();
  };
}
