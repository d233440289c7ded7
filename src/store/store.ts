import { statSync } from 'node:fs';
import { AuditTable } from './audit.ts';
import { type Database, openDatabase } from './database.ts';
import { EventTable } from './events.ts';
import { GrantTable } from './grants.ts';
import { IdempotencyTable } from './idempotency.ts';
import { Journal } from './journal.ts';
import { PushTable } from './notifications.ts';
import { OpenWorkTable } from './open-work.ts';
import { PeopleTable } from './people.ts';
import { SessionTable } from './sessions.ts';

/** Everything that the daemon keeps. Tables read the database directly and write through the journal. */
export class Store {
  readonly database: Database;
  readonly journal: Journal;
  readonly events: EventTable;
  readonly audit: AuditTable;
  readonly sessions: SessionTable;
  readonly openWork: OpenWorkTable;
  readonly grants: GrantTable;
  readonly idempotency: IdempotencyTable;
  readonly people: PeopleTable;
  readonly push: PushTable;

  /** `serialize` turns what agents and clients wrote into JSON that is fit to keep. */
  constructor(
    private readonly path: string,
    readonly serialize: (value: unknown) => string = JSON.stringify,
  ) {
    const database = openDatabase(path);
    const journal = new Journal(database);
    this.database = database;
    this.journal = journal;
    this.events = new EventTable(database);
    this.audit = new AuditTable(database, journal, serialize);
    this.sessions = new SessionTable(database, journal);
    this.openWork = new OpenWorkTable(database, journal, serialize);
    this.grants = new GrantTable(database, journal, serialize);
    this.idempotency = new IdempotencyTable(database, journal);
    this.push = new PushTable(this);
    this.people = new PeopleTable(database, journal);
  }

  /** Asks the file system, which answers even when the store is damaged. */
  get bytes(): number {
    const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    return sizeOf(this.path) + sizeOf(`${this.path}-wal`);
  }

  close(): void {
    this.journal.close();
    try {
      // libsql closes the file only once its statements are collected, so SQLite's own last checkpoint never runs.
      this.database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // On a full disk the log stays, and the next start reads it.
    }
    this.database.close();
  }
}
