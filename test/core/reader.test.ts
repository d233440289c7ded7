import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { EventLog } from '../../src/sessions/events/log.ts';
import { Reader } from '../../src/sessions/events/reader.ts';
import { Store } from '../../src/store/store.ts';

const step = fc.oneof(
  fc.record({ append: fc.array(fc.constantFrom(0, 1, 30, 3000, 100_000), { minLength: 1, maxLength: 5 }) }),
  fc.constant({ commit: true }),
  fc.record({ open: fc.nat(), room: fc.nat(3) }),
  fc.record({ drain: fc.nat(), room: fc.nat(3) }),
);

/** A client whose socket takes `room` more writes and is then full. */
class SlowClient {
  readonly messages = [];
  readonly reader: Reader;
  ended = false;

  constructor(
    log: EventLog,
    store: Store,
    readonly after: number,
    public room: number,
  ) {
    const write = (batch) => {
      const events = batch.events().filter(({ type }) => type !== 'replay_complete');
      if (events.length > 0) expect(this.room, 'room when written to').toBeGreaterThanOrEqual(0);
      this.messages.push(...events.map(({ id, data }) => [id, data.message]));
      return this.room-- > 0;
    };
    const end = () => {
      this.ended = true;
    };
    this.reader = new Reader(log, log.storedId, store.events, { write, end }, () => {});
    this.reader.rewind({ after, epoch: undefined });
    this.reader.catchUp();
  }

  drain(room: number): void {
    const wasFull = this.room < 0;
    this.room = room;
    if (wasFull) this.reader.resume();
  }
}

test('from any cursor and with any stalls, a reader gets exactly the stored events and nothing while it is full', async () => {
  const store = new Store(':memory:');
  onTestFinished(() => store.close());
  let sessions = 0;
  const property = fc.asyncProperty(fc.array(step, { maxLength: 40, size: 'max' }), async (steps) => {
    const sessionId = `${sessions++}`;
    const log = new EventLog(sessionId, store, () => {});
    const [written, clients] = [[], [] as SlowClient[]];
    for (const { append = [], commit, open, drain, room } of steps) {
      for (const length of append) {
        // It looks like the start of the next frame.
        const message = `é\n\nid: ${written.length + 2}\n${'x'.repeat(length)}`;
        written.push([log.append({ type: 'notice', data: { sessionId, code: 'agent_quiet', message } }), message]);
      }
      if (commit) await nextTurn();
      if (open !== undefined) clients.push(new SlowClient(log, store, open % (log.storedId + 1), room));
      if (drain !== undefined) clients[drain % clients.length]?.drain(room);
      const onDisk = store.events.newest(sessionId).lastId;
      for (const { after, messages } of clients) expect(after + messages.length).toBeLessThanOrEqual(onDisk);
    }
    log.end();
    await store.journal.settled();
    for (const client of clients) client.drain(Number.POSITIVE_INFINITY);
    for (let turn = 0; turn < 200 && clients.some(({ ended }) => !ended); turn++) await nextTurn();
    for (const { after, messages, ended } of clients) expect([messages, ended]).toEqual([written.slice(after), true]);
  });
  await fc.assert(property, { seed: 4170, numRuns: 100 });
});
