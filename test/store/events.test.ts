import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Store } from '../../src/store/store.ts';
import { scratchHome } from '../support/daemon.ts';

const SESSIONS = ['a', 'b', 'c'];
const BATCH_BYTES = 10;
const PAGE_BATCHES = 12;
const step = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ append: fc.constantFrom(...SESSIONS), batches: fc.integer({ min: 1, max: 200 }) }),
  },
  fc.record({ keep: fc.integer({ min: 0, max: 300 }) }),
  fc.constant({ reopen: true }),
);

test('a batch or a page is found by any of its ids, whether it is indexed yet or not, through pruning and restarts', () => {
  const home = scratchHome();
  let run = 0;
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 10 }), (steps) => {
    const path = join(home, `${run++}.db`);
    let store = new Store(path);
    let kept: { sessionId: string; firstId: number; lastId: number }[] = [];
    const newest = new Map(SESSIONS.map((id) => [id, 0]));
    for (const id of SESSIONS) store.database.run("INSERT INTO sessions VALUES (NULL, ?, '', 0, 0, 0, '{}')", id);

    for (const next of steps) {
      if ('reopen' in next) {
        store.close();
        store = new Store(path);
      } else if ('keep' in next) {
        while (store.events.pruneStep({ maxAgeMs: 1e9, maxBytes: next.keep * BATCH_BYTES }));
        kept = kept.slice(Math.max(0, kept.length - next.keep));
      } else {
        for (let count = 0; count < next.batches; count++) {
          const firstId = (newest.get(next.append) ?? 0) + 1;
          const batch = { sessionId: next.append, firstId, lastId: firstId + (count % 3) };
          store.events.insert(next.append, { ...batch, frames: Buffer.alloc(BATCH_BYTES) });
          newest.set(next.append, batch.lastId);
          kept.push(batch);
        }
      }
      for (const [id, lastId] of newest) {
        const cursors = Array.from({ length: lastId + 1 }, (_, cursor) => cursor);
        const own = kept.filter(({ sessionId }) => sessionId === id);
        expect(store.events.newest(id).lastId).toBe(lastId);
        expect(cursors.map((cursor) => store.events.batchAfter(id, cursor)?.firstId)).toEqual(
          cursors.map((cursor) => own.find((batch) => batch.lastId > cursor)?.firstId),
        );
        for (const after of cursors.filter((cursor) => cursor % 37 === 0)) {
          const through = after + 1 + (after % 50);
          const rest = own.filter((batch) => batch.lastId > after);
          const needed = rest.filter((_, index) => index === 0 || rest[index - 1].lastId < through);
          expect(store.events.page(id, after, through, PAGE_BATCHES * BATCH_BYTES)).toEqual(
            needed
              .slice(0, PAGE_BATCHES)
              .map(({ firstId, lastId }) => ({ firstId, lastId, frames: Buffer.alloc(BATCH_BYTES) })),
          );
        }
      }
    }
    store.close();
  });
  fc.assert(property, { seed: 20_270_102, numRuns: 25 });
});
