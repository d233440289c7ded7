import { expect, test } from 'vitest';
import { agentText, Member, Watcher } from '../support/member.ts';
import { CONSENSUS, say, scene } from './scene.ts';

const stored = (watcher: Watcher) => watcher.events.filter(({ id }) => id !== undefined);

test('readers that join during a flood get the same events as one that was there, each chunk once', async () => {
  const { me, watcher } = await scene();
  await me.prompt({ stream: 3000, bytes: 200 });
  const late = await me.watch(0);
  await Promise.all([watcher.next('turn_complete'), late.next('turn_complete')]);
  const indexes = watcher.events.flatMap((event) => agentText(event)?.split(' ')[0] ?? []);
  expect(indexes).toEqual(Array.from({ length: 3000 }, (_, index) => `${index}`));
  expect(stored(late)).toEqual(watcher.events);

  const resumed = await me.watch(1234);
  expect((await resumed.next('replay_complete')).data.replayedCount).toBe(watcher.events.length - 1234);
  expect(stored(resumed)).toEqual(watcher.events.slice(1234));
});

test('a cursor that is not from this log gets a resync and then everything', async () => {
  const { api, me, watcher, sessionId } = await scene();
  await say(me, 'hello');
  await watcher.next('turn_complete');
  for (const cursor of [{ after: 999 }, { after: -1 }, { after: 'junk' }, { after: 1, epoch: 'another' }]) {
    const reader = await Watcher.open((options) => api.followSession({ sessionId, ...cursor }, options));
    await reader.next('replay_complete');
    expect(reader.events[0]).toMatchObject({ type: 'state_resync_required', data: { earliestAvailableId: 1 } });
    expect(stored(reader)).toEqual(watcher.events);
  }
});

test('past retention a cursor gets a resync, and ids go on even after a restart', async () => {
  const { daemon, api, me, watcher, sessionId } = await scene();
  await say(me, 'hello');
  const { id } = await watcher.next('turn_complete');
  const pruning = await daemon.restart('SIGTERM', { settings: { retention: { days: 1e-9 } } });
  await expect.poll(async () => (await api.sessionHistory({ sessionId })).events).toEqual([]);
  await pruning.restart('SIGTERM', { settings: {} });
  const reader = await me.watch(1);
  expect((await reader.next('state_resync_required')).data).toMatchObject({ reason: 'ring_evicted' });
  await say(me, 'again');
  expect((await reader.next('session_update')).id).toBe(id + 1);
});

test('a stream without a cursor starts with what is pending, as frames without ids', async () => {
  const { me, watcher } = await scene({ policy: CONSENSUS });
  await me.join();
  const requestId = await me.raise(watcher);
  await me.vote(requestId, 'allow');
  const late = await me.watch();
  await late.next('permission_partial_vote');
  expect(late.events).toMatchObject([
    { type: 'permission_request', originatorClientId: me.publicClientId, data: { requestId } },
    { data: { votesNeeded: 1 } },
  ]);
  expect(stored(late)).toEqual([]);
});

test('/permissions and its stream cover all sessions', async () => {
  const { api, me, watcher } = await scene();
  const first = await me.raise(watcher);
  const inbox = await Watcher.open((options) => api.followPending({}, options));
  expect((await inbox.next('pending_snapshot')).data.pending).toMatchObject([{ requestId: first }]);
  const thread = await Member.attach(api, { sessionScope: 'thread' });
  const second = await thread.raise(inbox);
  await me.vote(first, null);
  expect((await inbox.next('permission_resolved')).data.requestId).toBe(first);
  expect((await api.listPending()).pending).toMatchObject([{ requestId: second, sessionId: thread.sessionId }]);
  watcher.close();
  inbox.close();
  await expect.poll(() => api.deepHealth()).toMatchObject({ streams: 0 });
});
