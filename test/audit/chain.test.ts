import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chainHash, EMPTY_CHAIN, verifyChain } from '../../src/store/audit-chain.ts';

const LENGTH = 12;

function chainOf(people: string[]) {
  let { hash } = EMPTY_CHAIN;
  return people.map((person, n) => {
    const body = { seq: n + 1, type: 'vote', person };
    hash = chainHash(hash, JSON.stringify(body));
    return { ...body, hash };
  });
}

const people = Array.from({ length: LENGTH }, (_, n) => `person${n}`);
const trail = chainOf(people);
const head = { seq: LENGTH, hash: trail[LENGTH - 1].hash };
const broken = (damage: string, seq: number) => ({ status: 'broken', damage, seq });

test('any earlier head is accepted, with or without its number', async () => {
  for (const { seq, hash } of trail) {
    expect(await verifyChain(trail, { seq, hash })).toEqual({ status: 'intact', head });
    expect(await verifyChain(trail, { hash })).toEqual({ status: 'intact', head });
  }
});

test.each(trail.slice(0, -1).map((entry, index) => [entry.seq, index, entry] as const))(
  'each kind of damage to entry %i is named',
  async (seq, index, entry) => {
    const replaced = (other: unknown) => verifyChain((trail as unknown[]).with(index, other));
    expect(await replaced({ ...entry, person: 'eve' })).toEqual(broken('changed', seq));
    expect(await replaced({ ...entry, extra: 1 })).toEqual(broken('changed', seq));
    expect(await replaced({ ...entry, seq: 99 })).toEqual(broken('changed', seq));
    expect(await replaced({ ...entry, hash: head.hash })).toEqual(broken('changed', seq));
    expect(await replaced(undefined)).toEqual(broken('unreadable', seq));
    expect(await verifyChain(trail.toSpliced(index, 1))).toEqual(broken('removed', seq));
    expect(await verifyChain([...trail.toSpliced(index, 1), entry])).toEqual(broken('reordered', seq));
    expect(await verifyChain([...trail, entry])).toEqual(broken('repeated', seq));
  },
);

test('a cut or rewritten tail shows against a recorded head, and only then', async () => {
  const [cut, rewritten] = [trail.slice(0, 8), chainOf(people.with(4, 'eve'))];
  expect((await verifyChain(cut)).status).toBe('intact');
  expect((await verifyChain(rewritten)).status).toBe('intact');
  expect(await verifyChain(cut, head)).toEqual(broken('cut', 9));
  expect(await verifyChain([], head)).toEqual(broken('cut', 1));
  expect(await verifyChain(rewritten, head)).toEqual(broken('rewritten', LENGTH));
  expect((await verifyChain(cut, { hash: head.hash })).status).toBe('broken');
});

test('an empty or filtered trail is never called intact', async () => {
  const marked = trail.map((entry) => ({ ...entry, filtered: true }));
  expect(await verifyChain([])).toEqual({ status: 'unverifiable', reason: 'empty' });
  expect(await verifyChain(marked, head)).toEqual({ status: 'unverifiable', reason: 'filtered' });
  expect(await verifyChain(trail.with(3, marked[3]))).toEqual(broken('changed', 4));
});

test('no other selection or order of the entries passes against the head', () =>
  fc.assert(
    fc.asyncProperty(fc.shuffledSubarray(trail), async (entries) => {
      const isSame = entries.length === LENGTH && entries.every((entry, n) => entry === trail[n]);
      expect((await verifyChain(entries, head)).status).toBe(isSame ? 'intact' : 'broken');
    }),
    { seed: 1, numRuns: 500 },
  ));
