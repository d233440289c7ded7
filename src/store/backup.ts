import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Database } from './database.ts';
import { EventTable } from './events.ts';
import { MIGRATIONS } from './migrations.ts';
import { type Packed, pack, unpack } from './packing.ts';

/** Far more than a session can store. */
const MAX_EVENTS_PER_MS = 1000;
/** The source is locked for a moment while a daemon starts or stops on it. */
const BUSY_TIMEOUT_MS = 5000;

/** Returns a batch's frames with `offset` added to each event's id. */
export type Renumber = (frames: Buffer, offset: number) => Buffer;

export interface Contents {
  sessions: number;
  auditEntries: number;
  /** Those who have access, besides the owner. */
  people: string[];
}

function using<Result>(path: string, work: (database: Database) => Result): Result {
  const database = new Database(path);
  try {
    return work(database);
  } finally {
    database.close();
  }
}

function sync(path: string): void {
  const descriptor = openSync(path, 'r');
  fsyncSync(descriptor);
  closeSync(descriptor);
}

function requireSound(database: Database): void {
  const version = database.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
  if (version === 0) throw new Error('it is not a store of Assent');
  if (version > MIGRATIONS.length) throw new Error(`it has format ${version}, from a newer Assent`);
  const finding = database.get<{ quick_check: string }>('PRAGMA quick_check(1)')?.quick_check;
  if (finding !== 'ok') throw new Error(`it is damaged (${finding})`);
}

function contentsOf(database: Database): Contents {
  const count = (table: string): number => database.get<{ n: number }>(`SELECT count(*) AS n FROM ${table}`)?.n ?? 0;
  const people = database.all<{ name: string }>('SELECT name FROM people WHERE NOT revoked ORDER BY name');
  return { sessions: count('sessions'), auditEntries: count('audit'), people: people.map(({ name }) => name) };
}

/**
 * Copies one moment of a store to a new file, with an epoch of its own. It only reads, so a daemon goes on writing
 * meanwhile. `target` holds nothing until it holds everything.
 */
function copyStore(source: string, target: string, adjust?: (copy: Database) => void): Contents {
  if (!existsSync(source)) throw new Error('there is no such file');
  if (existsSync(target)) throw new Error(`${target} exists, and is never overwritten`);
  const draft = `${target}.${process.pid}.partial`;
  writeFileSync(draft, '', { flag: 'wx', mode: 0o600 });
  try {
    using(source, (database) => {
      database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      database.run('VACUUM INTO ?', draft);
    });
    const contents = using(draft, (copy) => {
      requireSound(copy);
      copy.exec('PRAGMA journal_mode = OFF; BEGIN');
      copy.exec("UPDATE meta SET value = lower(hex(randomblob(16))) WHERE key = 'epoch'");
      adjust?.(copy);
      copy.exec('COMMIT');
      return contentsOf(copy);
    });
    sync(draft);
    // A rename would replace a file that has appeared since the check, so the name is claimed first.
    writeFileSync(target, '', { flag: 'wx' });
    renameSync(draft, target);
    sync(dirname(target));
    return contents;
  } finally {
    rmSync(draft, { force: true });
  }
}

export const backUp = (store: string, backup: string): Contents => copyStore(store, backup);

/**
 * The lost store went on handing out ids after the backup, and not every client sends the epoch with its cursor.
 * Moving all events past any id that it can have reached makes each old cursor one that needs a resync.
 */
function moveEventsPastLostIds(copy: Database, renumber: Renumber): void {
  const beforeBackup = copy.get<{ at: string }>('SELECT at FROM audit ORDER BY seq DESC LIMIT 1')?.at;
  const elapsedMs = beforeBackup === undefined ? 0 : Date.now() - Date.parse(beforeBackup);
  const offset = Math.max(elapsedMs, 1000) * MAX_EVENTS_PER_MS;
  const select = `
    SELECT position, last_id - first_id + 1 AS events, frames, unpacked_bytes AS unpackedBytes
    FROM event_batches WHERE position < ? ORDER BY position DESC LIMIT 1`;
  const move = `
    UPDATE event_batches SET first_id = first_id + ?1, last_id = last_id + ?1, frames = ?2, unpacked_bytes = ?3
    WHERE position = ?4`;
  const before = (position: number): (Packed & { position: number; events: number }) | undefined =>
    copy.get(select, position);
  for (let batch = before(Number.MAX_SAFE_INTEGER); batch; batch = before(batch.position)) {
    const { frames, unpackedBytes } = pack(renumber(unpack(batch), offset), batch.events);
    copy.run(move, offset, frames, unpackedBytes, batch.position);
  }
  copy.exec("DELETE FROM event_cursors; UPDATE meta SET value = 0 WHERE key = 'events_indexed_through'");
  new EventTable(copy).index();
  copy.run('UPDATE sessions SET pruned_through = pruned_through + ?', offset);
}

/** Makes a store from a backup. The caller holds the state folder's lock. */
export function restore(backup: string, store: string, renumber: Renumber): Contents {
  // SQLite would replay an old write-ahead log into the new file.
  const leftover = [store, `${store}-wal`].find((file) => existsSync(file));
  if (leftover) throw new Error(`${leftover} is in the way. Move ${store}* to another folder first`);
  return copyStore(backup, store, (copy) => {
    moveEventsPastLostIds(copy, renumber);
    // These may have been revoked or used since the backup.
    copy.exec('DELETE FROM grants; DELETE FROM invitations');
  });
}
