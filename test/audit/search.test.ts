import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { AuditEntry, AuditRecord } from '../../src/protocol/audit.ts';
import { MAX_PAGE_BYTES } from '../../src/protocol/limits.ts';
import { BLOCK_SIZE } from '../../src/store/audit-index.ts';
import { AuditReader } from '../../src/store/audit-reader.ts';
import { shellRecords, storeWith } from './trail.ts';

const START = Date.UTC(2030, 0, 1);
const COUNT = 3 * BLOCK_SIZE + 100;
const maybe = <Value>(...values: Value[]) => fc.constantFrom<Value | undefined>(undefined, ...values);
const person = maybe('ana', 'bo', 'cy');
const fields = {
  person,
  sessionId: maybe('11111111-a', '22222222-b'),
  requestId: maybe('r1', 'r2', 'r3'),
  outcome: maybe('allowed', 'rejected'),
};
const record = fc.record({
  ...fields,
  type: fc.constantFrom('request', 'vote', 'decision'),
  votes: fc.array(fc.record({ person }), { maxLength: 1 }),
});
const time = fc.option(
  fc.integer({ min: -10, max: COUNT }).map((seconds) => new Date(START + seconds * 1000).toISOString()),
  { nil: undefined, freq: 2 },
);
const query = fc.record({
  ...fields,
  sessionId: maybe('11111111-a', '22222222', 'unknown'),
  type: maybe('vote', 'decision', 'shell'),
  since: time,
  until: time,
  order: fc.constantFrom('asc', 'desc'),
  limit: fc.integer({ min: 20, max: 1000 }),
});

function matches(entry: AuditEntry, { person, sessionId, requestId, type, outcome, since, until }) {
  return (
    (!person || entry.person === person || entry.votes.some((vote) => vote.person === person)) &&
    (!sessionId || entry.sessionId?.startsWith(sessionId)) &&
    (!requestId || entry.requestId === requestId) &&
    (!type || entry.type === type) &&
    (!outcome || entry.outcome === outcome) &&
    (!since || entry.at >= since) &&
    (!until || entry.at < until)
  );
}

function allSeqs(reader: AuditReader, asked) {
  const seqs: number[] = [];
  let cursor: number | undefined;
  do {
    const page = reader.page({ ...asked, cursor });
    seqs.push(...page.entries.map(({ seq }) => seq));
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  return seqs;
}

const savedBlocks = (store) => store.database.get('SELECT count(*) AS count FROM audit_blocks').count;

test('any filter finds what a plain scan finds, from memory or disk, though the clock was set back', async () => {
  const { store } = await storeWith([]);
  const entries: AuditEntry[] = [];
  store.audit.onEntry = (entry) => entries.push(entry);
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  for (const [n, sampled] of fc.sample(record, { seed: 1, numRuns: COUNT }).entries()) {
    vi.setSystemTime(START + (n < 1500 ? n : n - 900) * 1000);
    store.audit.append(sampled as AuditRecord);
  }
  vi.useRealTimers();
  await store.journal.settled();

  const agreesWithScan = (reader: AuditReader, seed: number) =>
    fc.assert(
      fc.property(query, (asked) => {
        const expected = entries.filter((entry) => matches(entry, asked)).map(({ seq }) => seq);
        expect(allSeqs(reader, asked)).toEqual(asked.order === 'asc' ? expected : expected.reverse());
      }),
      { seed, numRuns: 100 },
    );
  expect(savedBlocks(store)).toBe(0);
  agreesWithScan(store.audit, 2);
  agreesWithScan(new AuditReader(store.database), 3);
  await expect.poll(() => savedBlocks(store)).toBe(3);
  agreesWithScan(store.audit, 4);
  agreesWithScan(new AuditReader(store.database), 5);
});

test('a restart in the middle of a block loses nothing from the index', async () => {
  const first = await storeWith(shellRecords(BLOCK_SIZE + 10));
  await expect.poll(() => savedBlocks(first.store)).toBe(1);
  const { store } = await storeWith(shellRecords(BLOCK_SIZE), first.home);
  await expect.poll(() => savedBlocks(store)).toBe(2);
  const found = allSeqs(new AuditReader(store.database), { person: 'owner', order: 'asc', limit: 1000 });
  expect(found).toEqual(Array.from({ length: 2 * BLOCK_SIZE + 10 }, (_, n) => n + 1));
});

test('a page names what each vote was about, however long ago it was asked', async () => {
  const toolCall = { kind: 'execute', title: 'Harmless', rawInput: { command: 'git push' } };
  const { store } = await storeWith([
    { type: 'request', requestId: 'r', toolCall },
    ...shellRecords(2 * BLOCK_SIZE),
    { type: 'vote', requestId: 'r', person: 'ana' },
  ]);
  expect(store.audit.page({ person: 'ana', order: 'asc', limit: 1, subjects: true }).subjects).toEqual({
    r: 'git push',
  });
});

test('a damaged entry is named, and does not hide the others from a filter', async () => {
  const { store } = await storeWith(shellRecords(3));
  store.database.exec("UPDATE audit SET body = '{' WHERE seq = 2");
  const reader = new AuditReader(store.database);
  expect(() => reader.page({ order: 'asc', limit: 10 })).toThrow('entry 2 is damaged');
  expect(allSeqs(reader, { type: 'shell', order: 'asc', limit: 10 })).toEqual([1, 3]);
});

test('a page ends early when the requests behind its votes are huge', async () => {
  const toolCall = { title: 'Write', rawInput: 'x'.repeat(MAX_PAGE_BYTES) };
  const { store } = await storeWith(
    ['a', 'b'].flatMap((requestId): AuditRecord[] => [
      { type: 'request', requestId, toolCall },
      { type: 'vote', requestId },
    ]),
  );
  const page = store.audit.page({ type: 'vote', order: 'asc', limit: 10, subjects: true });
  expect(page).toMatchObject({ entries: [{ seq: 2 }], nextCursor: 2, subjects: { a: 'Write' } });
});
