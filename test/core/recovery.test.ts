import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentText } from '../support/member.ts';
import { agentReport, audit, CONSENSUS, linesOf, refused, SHELL, say, scene, team } from './scene.ts';

test.each(['SIGKILL', 'SIGTERM'] as const)(
  'after %s all is there, and what was open is closed once',
  async (signal) => {
    const { daemon, api, me, ana, bo, watcher, sessionId, marker } = await team({ policy: CONSENSUS });
    const requestId = await me.raise(watcher, { touch: marker });
    await ana.vote(requestId, 'allow');
    await say(bo, 'queued');
    await daemon.restart(signal);

    const votes = [{ voter: 'ana' }];
    expect((await watcher.next('permission_resolved')).data).toMatchObject({ reason: 'agent_lost', votes });
    for (const person of ['owner', 'bo']) expect((await watcher.next('turn_error')).person).toBe(person);
    await expect(bo.vote(requestId, 'allow')).rejects.toMatchObject({ status: 404 });
    expect(await audit(api, { type: 'decision' })).toMatchObject([{ requestId, outcome: 'cancelled', votes }]);
    expect(await api.createSession({}, me.as)).toMatchObject({ sessionId, clientId: me.as.clientId });

    expect((await agentReport(ana, watcher)).paramsOf('session/load')).toHaveLength(1);
    const { events } = await api.sessionHistory({ sessionId });
    expect(watcher.events.filter(({ id }) => id)).toEqual(events);
    expect(events.map(({ id }) => id)).toEqual(events.map((_, index) => index + 1));
    expect(events.filter(({ type }) => type === 'turn_error')).toHaveLength(2);
    expect(existsSync(marker)).toBe(false);
  },
);

test('a prompt with a key runs once, also across a crash; a refused one does not use its key up', async () => {
  const { daemon, me, ana, watcher } = await team();
  await refused(say(me, '/config', 'key'), 'command_forbidden');
  const [first, twin] = await Promise.all([say(me, 'once', 'key'), say(me, 'once', 'key')]);
  await watcher.next('turn_complete');
  await daemon.restart();
  expect([twin, await say(me, 'once', 'key')]).toEqual([first, first]);
  await refused(say(me, 'other', 'key'), 'idempotency_conflict');
  await say(ana, 'her own', 'key');
  await watcher.next('turn_complete');
  expect(watcher.events.flatMap((event) => agentText(event) ?? [])).toEqual(['once', 'her own']);
});

test('a command with a key runs once, and one that a crash cut short is not run again', async () => {
  const { daemon, api, me, sessionId } = await scene({ flags: SHELL });
  const run = (command: string) => api.runShell({ sessionId, command }, { ...me.as, idempotencyKey: command });
  const runs = () => linesOf(join(daemon.workspace, 'runs'));
  const [quick, slow] = ['echo quick >> runs; echo $$', 'echo slow >> runs; sleep 600'];
  const [first, twin] = await Promise.all([run(quick), run(quick)]);
  run(slow).catch(() => {});
  await expect.poll(runs).toContain('slow');
  await daemon.restart();
  expect([twin, await run(quick)]).toEqual([first, first]);
  await refused(run(slow), 'idempotency_interrupted');
  expect(runs()).toEqual(['quick', 'slow']);
});
