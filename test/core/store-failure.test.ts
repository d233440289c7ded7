import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/store/database.ts';
import type { TestDaemon } from '../support/daemon.ts';
import { audit, refused, SHELL, say, scene } from './scene.ts';

/** Holds the store's write lock from outside. Returns what lets go. */
async function blockWrites({ stateDir }: TestDaemon): Promise<() => void> {
  const database = openDatabase(join(stateDir, 'assent.db'));
  await expect.poll(() => database.exec('BEGIN IMMEDIATE')).toBeUndefined();
  return () => {
    database.exec('ROLLBACK');
    database.close();
  };
}

test('an approval that cannot be stored is a cancellation for everyone, and the daemon recovers', async () => {
  const { daemon, api, me, watcher, marker } = await scene();
  const requestId = await me.raise(watcher, { touch: marker });
  const release = await blockWrites(daemon);
  await refused(me.vote(requestId, 'allow', { grant: true }), 'store_unavailable');
  await refused(say(me, 'more'), 'store_unavailable');
  expect((await watcher.next('stream_error')).data.code).toBe('store_unavailable');
  expect((await api.deepHealth()).status).toBe('degraded');
  release();

  expect((await watcher.report()).answers).toEqual(['cancelled']);
  expect(watcher.events.filter(({ type }) => type === 'permission_resolved')).toMatchObject([
    { data: { effect: 'cancelled' } },
  ]);
  expect(await audit(api, { type: 'decision' })).toMatchObject([{ outcome: 'cancelled' }]);
  await refused(me.vote(requestId, 'allow'), 'permission_already_resolved', { outcome: { outcome: 'cancelled' } });
  expect([existsSync(marker), (await api.listGrants()).grants]).toEqual([false, []]);
  await me.vote(await me.raise(watcher), 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
});

test('a command that cannot be audited does not run', async () => {
  const { daemon, api, me, watcher, sessionId, marker } = await scene({ flags: SHELL });
  const release = await blockWrites(daemon);
  await refused(api.runShell({ sessionId, command: 'touch marker' }, me.as), 'store_unavailable');
  release();
  await expect.poll(() => api.deepHealth()).toMatchObject({ status: 'ok' });
  await say(me, 'back');
  await watcher.next('turn_complete');
  expect(existsSync(marker)).toBe(false);
});

test('adding a person, inviting or pairing that failed has no effect later, and can be tried again', async () => {
  const { daemon, api } = await scene();
  const { code } = await api.invite({ name: 'bo', role: 'approver' });
  const calls = [
    () => api.addPerson({ name: 'ana', role: 'approver' }),
    () => api.invite({ name: 'cy', role: 'approver' }),
    () => daemon.api(code).pair({}),
  ];
  for (const call of calls) {
    const before = await api.listPeople();
    const release = await blockWrites(daemon);
    await refused(call(), 'store_unavailable');
    release();
    await expect.poll(() => api.deepHealth()).toMatchObject({ status: 'ok' });
    expect(await api.listPeople()).toEqual(before);
    await call();
  }
});
