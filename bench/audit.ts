// Filtered pages of a long audit trail, and the time and peak memory of the built `assent audit` commands on it.

import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { STATE_FILES } from '../src/daemon/locations.ts';
import type { AuditRecord } from '../src/protocol/audit.ts';
import type { AuditFilter } from '../src/protocol/operations/daemon.ts';
import { AuditReader } from '../src/store/audit-reader.ts';
import { Store } from '../src/store/store.ts';

const ENTRIES = 1_000_000;
const APPROVALS_PER_COMMIT = 1000;
const PAGE_SIZE = 200;
const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const SESSIONS = [randomUUID(), randomUUID()] as const;
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Each session has its own voters and outcome, so that many pairs of common values never meet. */
function approval(n: number): AuditRecord[] {
  const about = { sessionId: SESSIONS[n % 2], requestId: randomUUID() };
  const [outcome, voters] = n % 2 === 0 ? (['allowed', ['ana', 'bo']] as const) : (['rejected', ['cy', 'di']] as const);
  const toolCall = { toolCallId: `call_${n}`, kind: 'execute', rawInput: { command: `npm test -- case-${n}` } };
  const votes = voters.map((person) => ({
    person,
    optionId: outcome,
    address: '192.0.2.1',
    device: 'dev_0123456789ab',
  }));
  return [
    { type: 'request', ...about, person: 'owner', toolCall, policy: 'consensus', quorum: 2, electorate: voters },
    ...votes.map((vote): AuditRecord => ({ type: 'vote', ...about, outcome, ...vote })),
    { type: 'decision', ...about, person: voters[1], outcome, votes },
  ];
}

async function fill({ audit, journal }: Store, entries: number): Promise<void> {
  for (let n = 0; n < entries / 4; n++) {
    for (const record of approval(n)) audit.append(record);
    if (n % APPROVALS_PER_COMMIT === 0) await journal.settled();
  }
  await journal.settled();
  audit.saveIndex();
  journal.schedule('now');
  await journal.settled();
}

/** Every combination of these values and of leaving them out. Most match nothing. */
function filtersFor(reader: AuditReader): AuditFilter[] {
  const entryAt = (share: number) =>
    reader.page({ order: 'asc', limit: 1, cursor: Math.floor(reader.head().seq * share) }).entries[0];
  const choices: AuditFilter[][] = [
    [{ person: 'ana' }, { person: 'owner' }, { person: 'nobody' }],
    [{ sessionId: SESSIONS[1] }],
    [{ requestId: entryAt(0.5)?.requestId }],
    [{ type: 'vote' }],
    [{ outcome: 'allowed' }, { outcome: 'rejected' }],
    [{ since: entryAt(0.05)?.at, until: entryAt(0.95)?.at }, { since: '2999-01-01' }],
  ];
  return choices.reduce(
    (filters, values) => filters.flatMap((filter) => [{}, ...values].map((value) => ({ ...filter, ...value }))),
    [{}],
  );
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

function measurePages(reader: AuditReader): Record<string, number> {
  const timeOf = (filter: AuditFilter, order: 'asc' | 'desc'): number => {
    const start = performance.now();
    JSON.stringify(reader.page({ ...filter, order, limit: PAGE_SIZE, subjects: true }));
    return performance.now() - start;
  };
  const times = filtersFor(reader).flatMap((filter) =>
    (['asc', 'desc'] as const).map((order) => median([1, 2, 3].map(() => timeOf(filter, order)))),
  );
  return { pageQueries: times.length, pageMedianMs: median(times), pageSlowestFilterMs: Math.max(...times) };
}

function measureCommand(name: string, folder: string, args: string[]): Record<string, number> {
  const output = openSync(join(folder, name), 'w');
  const start = performance.now();
  const { status, stderr } = spawnSync(process.execPath, ['--import', REPORT_PEAK, CLI, 'audit', ...args], {
    env: { HOME: folder },
    stdio: ['ignore', output, 'pipe'],
  });
  closeSync(output);
  if (status !== 0) throw new Error(`assent audit ${args.join(' ')} failed: ${stderr}`);
  return { [`${name}Seconds`]: (performance.now() - start) / 1000, [`${name}PeakMiB`]: Number(stderr) / 1024 };
}

export async function measure(scale: number): Promise<Record<string, number>> {
  const folder = mkdtempSync(join(tmpdir(), 'assent-bench-'));
  const path = join(folder, STATE_FILES.store);
  const store = new Store(path);
  try {
    await fill(store, ENTRIES * scale);
    return {
      entries: store.audit.head().seq,
      storeMiB: statSync(path).size / 2 ** 20,
      ...measurePages(new AuditReader(store.database)),
      ...measureCommand('verifyStore', folder, ['verify', path]),
      ...measureCommand('exportJsonl', folder, ['--state-dir', folder, '--format', 'jsonl']),
      ...measureCommand('exportCsv', folder, ['--state-dir', folder, '--format', 'csv']),
      ...measureCommand('verifyExport', folder, ['verify', join(folder, 'exportJsonl')]),
    };
  } finally {
    store.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
