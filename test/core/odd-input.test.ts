import { once } from 'node:events';
import { chmodSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../../src/index.ts';
import { scratchHome, TOKEN } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { audit, CONSENSUS, libraryOptions, refused, SHELL, scene, team } from './scene.ts';

test('a late vote cannot put a long text in the audit trail', async () => {
  const { api, me, watcher } = await scene();
  const requestId = await me.raise(watcher);
  await me.vote(requestId, null);
  await expect(me.vote(requestId, 'x'.repeat(1_000_000))).rejects.toThrow();
  expect(JSON.stringify(await audit(api)).length).toBeLessThan(10_000);
});

test('values of the wrong type from the agent do not end the daemon', async () => {
  const { me, watcher } = await scene();
  const odd = { toString: 1 };
  await me.prompt(
    { update: { sessionUpdate: 'current_mode_update', currentModeId: odd } },
    { update: { sessionUpdate: 'available_commands_update', availableCommands: [{ name: odd }] } },
  );
  await watcher.next('turn_complete');
});

test('the token is masked where it is a key', async () => {
  const { me, watcher } = await scene();
  await me.prompt({ update: { sessionUpdate: 'tool_call', rawOutput: { [TOKEN]: true } } });
  await watcher.next('turn_complete');
  expect(JSON.stringify(watcher.events)).not.toContain(TOKEN);
});

test('a requester may answer a question that comes as a request, and a late one learns the outcome', async () => {
  const { me, rae, watcher } = await team({ policy: CONSENSUS });
  const requestId = await me.raise(watcher, { toolCall: { kind: 'think', _meta: { qwenQuestions: [] } } });
  await rae.vote(requestId, 'allow', { answers: { 0: 'blue' } });
  expect((await watcher.report()).replies[0].answers).toEqual({ 0: 'blue' });
  await refused(rae.vote(requestId, 'allow'), 'permission_already_resolved');
});

test('a command that cannot be started still has an end', async () => {
  const { daemon, api } = await scene({ flags: SHELL });
  const cwd = join(daemon.workspace, 'sub');
  mkdirSync(cwd);
  const { sessionId, as } = await Member.attach(api, { cwd });
  rmSync(cwd, { recursive: true });
  writeFileSync(cwd, '');
  await api.runShell({ sessionId, command: 'true' }, as).catch(() => {});
  expect((await api.sessionHistory({ sessionId })).events.at(-1).type).toBe('user_shell_result');
});

test('with no file descriptors left, a command fails and the daemon goes on', async () => {
  const wrapper = ['sh', '-c', 'ulimit -n 100; exec "$@"', 'sh'];
  const { daemon, api, me, sessionId } = await scene({ flags: SHELL, wrapper });
  const run = () => api.runShell({ sessionId, command: 'true' }, me.as);
  await run();
  const sockets = Array.from({ length: 100 }, () => connect(daemon.port, '127.0.0.1').on('error', () => {}));
  await Promise.any(sockets.map((socket) => once(socket.resume(), 'close').catch(() => {})));
  await refused(run(), 'limit_exceeded');
  for (const socket of sockets) socket.destroy();
  await expect.poll(run).toMatchObject({ exitCode: 0 });
});

test('a shared folder given as the state folder is refused and keeps its mode', async () => {
  const stateDir = scratchHome();
  chmodSync(stateDir, 0o755);
  await expect(serve({ ...libraryOptions(), stateDir })).rejects.toThrow('--state-dir');
  expect(statSync(stateDir).mode & 0o777).toBe(0o755);
});
