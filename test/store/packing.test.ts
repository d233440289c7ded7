import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Database } from '../../src/store/database.ts';
import { pack, unpack } from '../../src/store/packing.ts';
import { runCli, scratchHome, startDaemon } from '../support/daemon.ts';
import { agentText, Member, Watcher } from '../support/member.ts';

const CHUNKS = 2000;

async function storedBurst() {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  await member.prompt({ stream: CHUNKS });
  await watcher.next('turn_complete');
  watcher.close();
  await daemon.stop();
  const database = new Database(join(daemon.stateDir, 'assent.db'));
  return { daemon, database, sessionId: member.sessionId, events: watcher.events };
}

test('frames come back as they were, packed or not', () => {
  const property = fc.property(
    fc.uint8Array({ minLength: 64, maxLength: 40_000, size: 'max' }),
    fc.nat(60),
    (bytes, events) => unpack(pack(Buffer.from(bytes), events)).equals(bytes),
  );
  fc.assert(property, { seed: 4170, numRuns: 200 });
});

test('a burst takes a fraction of its size on disk, and resumes exactly from the middle of a batch', async () => {
  const { daemon, database, sessionId, events } = await storedBurst();
  const stored = database.get<{ bytes: number }>('SELECT sum(length(frames)) AS bytes FROM event_batches');
  expect(stored.bytes).toBeLessThan(JSON.stringify(events).length / 5);

  const { after } = database.get<{ after: number }>(
    'SELECT first_id + 3 AS after FROM event_batches WHERE unpacked_bytes',
  );
  const api = (await daemon.restart()).api();
  const late = await Watcher.open((options) => api.followSession({ sessionId, after }, options));
  await late.next('replay_complete');
  expect(late.events.slice(0, -1)).toEqual(events.filter(({ id }) => id > after));
});

test('a burst survives a backup and a restore', async () => {
  const { daemon, sessionId, events } = await storedBurst();
  const [file, home] = [join(daemon.home, 'backup.db'), scratchHome()];
  const flags = ['--state-dir', join(home, 'state')];
  expect((await daemon.cli(['backup', file])).code).toBe(0);
  expect((await runCli(home, ['restore', file, ...flags])).code).toBe(0);
  const api = (await daemon.restart('SIGTERM', { flags })).api();
  const restored = await Watcher.open((options) => api.followSession({ sessionId, after: 0 }, options));
  await restored.next('replay_complete');
  const kept = restored.events.filter(({ id }) => id !== undefined);
  expect(kept.map(agentText)).toEqual(events.map(agentText));
  expect(kept.map(({ id }) => id - kept[0].id)).toEqual(events.map(({ id }) => id - 1));
  expect(kept[0].id).toBeGreaterThan(events.at(-1).id);
});

test('a packed batch that is damaged is reported, and none of it is served', async () => {
  const { daemon, database, sessionId } = await storedBurst();
  const newest = 'SELECT position, frames FROM event_batches WHERE unpacked_bytes ORDER BY position DESC LIMIT 1';
  const { position, frames } = database.get<{ position: number; frames: Buffer }>(newest);
  frames[Math.floor(frames.length / 2)] ^= 0xff;
  database.run('UPDATE event_batches SET frames = ? WHERE position = ?', frames, position);
  const api = (await daemon.restart()).api();
  await expect(api.sessionHistory({ sessionId })).rejects.toMatchObject({ code: 'store_unavailable' });
});
