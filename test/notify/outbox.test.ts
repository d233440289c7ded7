import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import type { Notice } from '../../src/notify/notice.ts';
import {
  type Attempted,
  type Delivery,
  MAX_CONCURRENT_ATTEMPTS,
  MAX_DELIVERY_AGE_MS,
  MAX_QUEUED_PER_RECEIVER,
  Outbox,
} from '../../src/notify/outbox.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp(answer: (delivery: Delivery) => Attempted | Promise<Attempted>) {
  const attempts: { id: string; at: number }[] = [];
  const abandoned: string[] = [];
  const kept = new Map<string, Delivery>();
  const outbox = new Outbox({
    async attempt(delivery) {
      attempts.push({ id: delivery.id, at: Date.now() });
      return answer(delivery);
    },
    abandoned: ({ id }) => abandoned.push(id),
    shelf: { all: () => [], save: (item) => kept.set(item.id, item), delete: (id) => kept.delete(id) },
  });
  const add = (id: string, receiver = 'a', state = 'resolved') =>
    outbox.add(id, receiver, { id, state, at: Date.now() } as Notice);
  return { outbox, add, attempts, abandoned, kept };
}

test('retries grow rarer, end after a day, and leave nothing behind', async () => {
  const { add, attempts, abandoned, kept } = setUp(() => ({}));
  add('one');
  await vi.advanceTimersByTimeAsync(2 * MAX_DELIVERY_AGE_MS);
  expect(attempts.length).toBeGreaterThan(24);
  expect(attempts.length).toBeLessThan(45);
  expect([abandoned, kept.size, vi.getTimerCount()]).toEqual([['one'], 0, 0]);
});

test('Retry-After holds back everything for that receiver, and no other', async () => {
  const { add, attempts } = setUp(() => (attempts.length === 1 ? { retryAfterMs: 60_000 } : 'done'));
  add('one');
  add('two');
  add('other', 'b');
  await vi.advanceTimersByTimeAsync(59_000);
  expect(attempts.map(({ id }) => id)).toEqual(['one', 'other']);
  await vi.advanceTimersByTimeAsync(2000);
  expect(attempts.map(({ id }) => id)).toEqual(['one', 'other', 'one', 'two']);
});

test('a full queue drops its oldest outcome, and what waits goes first', async () => {
  const { add, attempts, abandoned, kept } = setUp(() => 'done');
  for (let index = 0; index < MAX_QUEUED_PER_RECEIVER; index++) add(`outcome ${index}`);
  add('urgent', 'a', 'waiting');
  expect([abandoned, kept.size]).toEqual([['outcome 0'], MAX_QUEUED_PER_RECEIVER - 1]);
  await vi.advanceTimersByTimeAsync(1000);
  expect([attempts[0].id, attempts.length, kept.size]).toEqual(['urgent', MAX_QUEUED_PER_RECEIVER, 0]);
});

test('attempts are limited to one for each receiver and a number in all', async () => {
  const releases: ((result: Attempted) => void)[] = [];
  const { add, attempts } = setUp(() => new Promise((resolve) => releases.push(resolve)));
  for (let index = 0; index <= MAX_CONCURRENT_ATTEMPTS; index++) {
    add(`first ${index}`, `receiver ${index}`);
    add(`second ${index}`, `receiver ${index}`);
  }
  await vi.advanceTimersByTimeAsync(1000);
  expect(attempts).toHaveLength(MAX_CONCURRENT_ATTEMPTS);
  releases[0]('done');
  await vi.advanceTimersByTimeAsync(1000);
  expect(attempts.slice(MAX_CONCURRENT_ATTEMPTS)).toMatchObject([{ id: `first ${MAX_CONCURRENT_ATTEMPTS}` }]);
});

test('stopping ends the retries and keeps what is undelivered', async () => {
  const { outbox, add, attempts, kept } = setUp(() => ({}));
  add('one');
  await vi.advanceTimersByTimeAsync(10);
  outbox.stop();
  expect([attempts.length, kept.size, vi.getTimerCount()]).toEqual([1, 1, 0]);
});
