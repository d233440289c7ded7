import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { raw } from '../support/http.ts';
import { agentText, Member } from '../support/member.ts';
import { agentReport, audit, refused, say, scene } from './scene.ts';

const THREAD = { sessionScope: 'thread' } as const;

test('clients that arrive together share one session, and threads are listed beside it', async () => {
  const daemon = await startDaemon();
  const api = daemon.api();
  const arrivals = await Promise.all([1, 2, 3, 4].map(() => api.createSession()));
  expect(new Set(arrivals.map(({ sessionId }) => sessionId)).size).toBe(1);
  expect(arrivals.filter(({ attached }) => !attached)).toHaveLength(1);
  for (const { clientId } of arrivals) expect(clientId).toMatch(/^[A-Za-z0-9._:-]{1,128}$/);

  const thread = await Member.attach(api, THREAD);
  await say(thread, '  Fix\nthe build');
  const first = await api.listSessions({ size: 1 });
  expect(first.sessions).toMatchObject([{ sessionId: thread.sessionId, shared: false, displayName: 'Fix the build' }]);
  const second = await api.listSessions({ size: 1, cursor: Number(first.nextCursor) });
  expect([second.sessions, second.nextCursor]).toMatchObject([[{ shared: true, clientCount: 4 }], undefined]);
  const byWorkspace = await raw(daemon, `GET /workspace/${encodeURIComponent(daemon.workspace)}/sessions`);
  expect(byWorkspace.body.sessions).toHaveLength(2);
});

test('cwd stays inside the workspace', async () => {
  const daemon = await startDaemon();
  const inside = (name: string) => join(daemon.workspace, name);
  for (const folder of [inside('sub'), `${daemon.workspace}-twin`]) mkdirSync(folder);
  symlinkSync(daemon.home, inside('way-out'));
  for (const cwd of [daemon.home, inside('way-out'), inside('missing'), `${daemon.workspace}-twin`, inside('\0')]) {
    await refused(daemon.api().createSession({ cwd }), 'workspace_mismatch');
  }
  await refused(daemon.api().createSession({ cwd: 'sub' }), 'invalid_request');
  expect((await daemon.api().createSession({ cwd: inside('sub') })).workspaceCwd).toBe(inside('sub'));
});

test('each attach takes one detach, and leaving decides nothing', async () => {
  const { api, me, watcher, sessionId } = await scene();
  const requestId = await me.raise(watcher);
  watcher.close();
  expect((await api.resumeSession({ sessionId }, me.as)).clientId).toBe(me.as.clientId);
  await api.detach({ sessionId }, me.as);
  expect((await api.heartbeat({ sessionId }, me.as)).publicClientId).toBe(me.publicClientId);
  await api.detach({ sessionId }, me.as);
  await refused(api.heartbeat({ sessionId }, me.as), 'invalid_client_id');
  await api.detach({ sessionId: 'none' });
  expect(await api.sessionStatus({ sessionId })).toMatchObject({
    clientCount: 0,
    pendingInteractions: [{ requestId }],
  });
});

test('load tells finished turns from the running one', async () => {
  const { api, me, watcher, sessionId } = await scene();
  await say(me, 'hello');
  await me.raise(watcher);
  const { compactedReplay, liveJournal, lastEventId, hasActivePrompt } = await api.loadSession({ sessionId });
  expect([...compactedReplay, ...liveJournal]).toEqual(watcher.events);
  expect(compactedReplay.map(agentText)).toContain('hello');
  expect(liveJournal.map(({ type }) => type)).toContain('permission_request');
  expect([lastEventId, hasActivePrompt]).toEqual([watcher.events.length, true]);
});

test('closing ends requests, prompts and streams in that order, and a load opens the session again', async () => {
  const { api, me, watcher, sessionId } = await scene();
  const requestId = await me.raise(watcher);
  await say(me, 'queued');
  await api.closeSession({ sessionId }, me.as);
  await watcher.ended;
  const endings = watcher.events.filter(({ type }) => /resolved|turn_|closed/.test(type));
  expect(endings.map(({ type }) => type)).toEqual([
    'permission_resolved',
    'turn_error',
    'turn_error',
    'session_closed',
  ]);
  expect(await audit(api, { requestId, type: 'decision' })).toMatchObject([{ reason: 'session_closed' }]);
  await refused(api.closeSession({ sessionId }), 'session_not_found');
  await refused(me.vote(requestId, 'allow'), 'session_not_found');
  expect((await api.createSession()).sessionId).not.toBe(sessionId);

  const loaded = await api.loadSession({ sessionId });
  expect(loaded).toMatchObject({ attached: false, lastEventId: watcher.events.at(-1).id });
  const again = new Member(api, loaded);
  expect((await agentReport(again, await again.watch())).paramsOf('session/load')).toHaveLength(1);
});

test('at the session limit an unused session gives way, and a used one does not', async () => {
  const api = (await startDaemon({ flags: ['--max-sessions', '2'] })).api();
  const results = await Promise.allSettled([1, 2, 3, 4].map(() => Member.attach(api, THREAD)));
  const members = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  expect(members).toHaveLength(2);
  await refused(api.createSession(THREAD), 'session_limit_exceeded', { limit: 2 });
  await api.detach({ sessionId: members[0].sessionId }, members[0].as);
  await api.createSession(THREAD);
  expect((await api.listSessions()).sessions).toHaveLength(3);
});

test('silent clients and idle sessions are released, but not while a request awaits them', async () => {
  // The quiet limit only makes the sweeps frequent from the start.
  const { daemon, api, me, watcher, sessionId } = await scene({ settings: { agent: { quietAfterMs: 200 } } });
  const requestId = await me.raise(watcher);
  watcher.close();
  await me.join();
  daemon.writeSettings({ sessions: { idleTimeoutMs: 100 } });
  await api.reloadSettings();
  await expect.poll(async () => (await api.sessionStatus({ sessionId })).clientCount).toBe(1);
  await me.vote(requestId, 'allow');
  await expect.poll(() => api.deepHealth()).toMatchObject({ sessions: 0, channelAlive: false });
  const back = await api.createSession();
  expect(back.sessionId).toBe(sessionId);
  expect((await api.sessionHistory({ sessionId })).events.at(-1).type).toBe('turn_complete');
});
