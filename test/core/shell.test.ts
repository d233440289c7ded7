import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { MAX_SHELL_OUTPUT_BYTES, SHELL_TIMEOUT_MS } from '../../src/protocol/limits.ts';
import { raw } from '../support/http.ts';
import { Member } from '../support/member.ts';
import { audit, CONSENSUS, embedded, isRunning, linesOf, refused, SHELL, scene } from './scene.ts';

test.each([
  [401, 'token_required', { token: null, flags: ['--no-auth', ...SHELL] }],
  [403, 'session_shell_disabled', { env: { ASSENT_ENABLE_SESSION_SHELL: '1' } }],
])('%i %s comes before every other check, and the shell is not advertised', async (status, code, options) => {
  const { daemon, api, me, sessionId, marker } = await scene(options);
  expect(await raw(daemon, 'POST /session/none/shell')).toMatchObject({ status, body: { code, errorKind: code } });
  await refused(api.runShell({ sessionId, command: 'touch marker' }, me.as), code);
  expect(existsSync(marker)).toBe(false);
  expect((await api.capabilities()).features).not.toContain('session_shell_command');
  expect(JSON.stringify(await audit(api)) + daemon.output).not.toContain('touch marker');
});

test('an enabled shell checks client id, command, session and registration, in that order', async () => {
  const { daemon, api, me, sessionId, marker } = await scene({ flags: SHELL });
  const elsewhere = await Member.attach(api, { sessionScope: 'thread' });
  for (const [session, clientId, command, status, code] of [
    ['none', undefined, ' ', 403, 'client_id_required'],
    ['none', 'not an id', ' ', 400, 'invalid_request'],
    ['none', 'not an id', 'touch marker', 404, 'session_not_found'],
    [sessionId, 'not an id', 'touch marker', 400, 'invalid_client_id'],
    [sessionId, me.publicClientId, 'touch marker', 400, 'invalid_client_id'],
    [sessionId, elsewhere.as.clientId, 'touch marker', 400, 'invalid_client_id'],
    [sessionId, me.as.clientId, `touch marker # ${'x'.repeat(200_000)}`, 413, 'body_too_large'],
  ]) {
    const headers = clientId && { 'x-qwen-client-id': clientId };
    const reply = await raw(daemon, `POST /session/${session}/shell`, { body: { command }, headers });
    expect(reply).toMatchObject({ status, body: { code, errorKind: code } });
  }
  expect([existsSync(marker), (await api.sessionHistory({ sessionId })).events]).toEqual([false, []]);
});

test('a command runs in the workspace without a vote, is streamed, capped and audited', async () => {
  const { daemon, api, me, watcher, sessionId } = await scene({ flags: SHELL, policy: CONSENSUS });
  expect((await api.capabilities()).features).toContain('session_shell_command');
  const command = 'pwd; echo oops >&2; cat; exit 3';
  const output = `${daemon.workspace}\noops\n`;
  expect(await api.runShell({ sessionId, command }, me.as)).toMatchObject({ exitCode: 3, output, aborted: false });
  await watcher.next('user_shell_result');
  expect(watcher.events[0]).toMatchObject({ type: 'user_shell_command', originatorClientId: me.publicClientId });
  expect(watcher.events.map(({ data }) => data.update?.output ?? '').join('')).toBe(output);
  expect((await audit(api, { sessionId })).map(({ type }) => type)).toEqual(['shell', 'shell_result']);

  const flood = await api.runShell({ sessionId, command: 'yes | head -c 3000000' }, me.as);
  expect(flood.truncated).toBe(true);
  expect(flood.output.slice(MAX_SHELL_OUTPUT_BYTES)).toMatch(/^\n\[output cut/);
});

test.each(['hanging up', 'closing the session', 'killing the daemon'])(
  '%s ends all that a command started',
  async (how) => {
    const { daemon, api, me, watcher, sessionId } = await scene({ flags: SHELL });
    const pidFile = join(daemon.workspace, 'pid');
    const call = new AbortController();
    const command = 'sleep 600 & echo $! > pid; wait';
    api.runShell({ sessionId, command }, { ...me.as, signal: call.signal }).catch(() => {});
    await expect.poll(() => linesOf(pidFile).filter(isRunning)).toHaveLength(1);
    if (how === 'hanging up') call.abort();
    else await (how === 'closing the session' ? api.closeSession({ sessionId }) : daemon.restart());
    expect((await watcher.next('user_shell_result')).data.aborted).toBe(true);
    await expect.poll(() => linesOf(pidFile).filter(isRunning)).toEqual([]);
  },
);

test('a command is ended at its time limit', async () => {
  const { daemon, api, sessions, caller } = await embedded({ enableSessionShell: true });
  const { sessionId, as } = await Member.attach(api);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const result = sessions.call('runShell', { ...caller, ...as }, { sessionId, command: 'touch started; sleep 600' });
  while (!existsSync(join(daemon.workspace, 'started'))) await sleep(10);
  vi.advanceTimersByTime(SHELL_TIMEOUT_MS).useRealTimers();
  expect(await result).toMatchObject({ aborted: true, exitCode: null });
});
