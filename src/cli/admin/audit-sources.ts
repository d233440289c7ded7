// Where a trail is read from: a daemon, a store on disk or an export.

import { closeSync, createReadStream, existsSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { visit } from 'jsonc-parser';
import { LineSplitter } from '../../agent/lines.ts';
import { STATE_FILES } from '../../daemon/locations.ts';
import { type ListAudit, pagesOf } from '../../protocol/audit-export.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { MAX_AGENT_LINE_BYTES } from '../../protocol/limits.ts';
import { AuditReader } from '../../store/audit-reader.ts';
import type { TargetOptions } from '../arguments.ts';
import { findStateDir } from '../connect.ts';

/** A request's entry can join several of the agent's lines. */
const MAX_ENTRY_BYTES = 8 * MAX_AGENT_LINE_BYTES;
const SQLITE_HEADER = 'SQLite format 3\0';
const BUSY_TIMEOUT_MS = 5000;

/** The store of the daemon that the options name, if it is on this machine. */
export function localStore(options: TargetOptions): string | undefined {
  const stateDir = (options.url ?? process.env.ASSENT_URL) ? undefined : findStateDir(options);
  const path = stateDir && join(stateDir, STATE_FILES.store);
  return path && existsSync(path) ? path : undefined;
}

/** Opens a store for reading only, whether or not a daemon has it open. */
export async function readStore(path: string): Promise<AuditReader> {
  const [{ Database }, { MIGRATIONS }] = await Promise.all([
    import('../../store/database.ts'),
    import('../../store/migrations.ts'),
  ]);
  try {
    const file = realpathSync(path);
    // With no log beside it, nobody has it open. SQLite would create one even to read, which fails on a read-only disk.
    const immutable = existsSync(`${file}-wal`) ? '' : '&immutable=1';
    const database = new Database(`${pathToFileURL(file).href}?mode=ro${immutable}`);
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    const version = database.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
    if (version > MIGRATIONS.length) throw new Error(`it has format ${version}, from a newer Assent`);
    return new AuditReader(database);
  } catch (error) {
    throw new AssentError('store_unavailable', `Cannot read ${path} as a store: ${messageOf(error)}.`);
  }
}

function keysWrittenIn(json: string): number {
  let count = 0;
  visit(json, { onObjectProperty: () => void count++ });
  return count;
}

/** Spacing and escapes may differ from ours. A repeated key may not: readers disagree on which one counts. */
function parseEntry(text: string): unknown {
  try {
    const entry: unknown = JSON.parse(text);
    const canonical = JSON.stringify(entry);
    return canonical === text || keysWrittenIn(canonical) === keysWrittenIn(text) ? entry : undefined;
  } catch {
    return undefined;
  }
}

function* entriesInStore(reader: AuditReader): Generator<unknown> {
  for (const { body, hash } of reader.rows('asc', -Number.MAX_VALUE)) {
    yield parseEntry(String(body).replace(/}$/, () => `,"hash":${JSON.stringify(hash)}}`));
  }
}

async function* withFinalLineFeed(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield* chunks;
  yield Buffer.from('\n');
}

async function* entriesInExport(chunks: AsyncIterable<Buffer>): AsyncGenerator<unknown> {
  const splitter = new LineSplitter(MAX_ENTRY_BYTES);
  let isFirst = true;
  for await (const chunk of withFinalLineFeed(chunks)) {
    const lines = splitter.push(chunk);
    if (!lines) throw new AssentError('invalid_request', `A line is longer than ${MAX_ENTRY_BYTES} bytes.`);
    for (const line of lines.map((text) => text.trim()).filter(Boolean)) {
      if (isFirst && !line.startsWith('{')) {
        const fix = 'CSV leaves details out, so it cannot be verified. Export with --format jsonl.';
        throw new AssentError('invalid_request', `This is neither a store nor a JSON Lines export in UTF-8. ${fix}`);
      }
      isFirst = false;
      yield parseEntry(line);
    }
  }
}

function isStore(path: string): boolean {
  const header = Buffer.alloc(SQLITE_HEADER.length);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, header);
  closeSync(descriptor);
  return header.toString() === SQLITE_HEADER;
}

/** The entries of an export, a store or a state folder. `-` is an export on stdin. */
export async function entriesInFile(path: string): Promise<AsyncIterable<unknown> | Iterable<unknown>> {
  if (path === '-') return entriesInExport(process.stdin);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new AssentError('invalid_request', `There is no file ${path}.`);
  if (stats.isDirectory()) return entriesInFile(join(path, STATE_FILES.store));
  // A pipe cannot be peeked at.
  if (stats.isFile() && isStore(path)) return entriesInStore(await readStore(path));
  return entriesInExport(createReadStream(path));
}

export async function* entriesInDaemon(list: ListAudit, node: string | undefined): AsyncGenerator<unknown> {
  for await (const { entries } of pagesOf(list, { node })) yield* entries;
}
