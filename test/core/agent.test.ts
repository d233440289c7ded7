import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAX_AGENT_LINE_BYTES } from '../../src/protocol/limits.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { agentText } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';
import { agentReport, isRunning, linesOf, refused, say, scene } from './scene.ts';

test('an agent that dies takes its requests and prompts along, and the next prompt loads the session', async () => {
  const { me, watcher } = await scene();
  const { pid, paramsOf } = await agentReport(me, watcher);
  const requestId = await me.raise(watcher);
  await say(me, 'queued');
  process.kill(pid, 'SIGKILL');
  expect((await watcher.next('permission_resolved')).data.reason).toBe('agent_lost');
  for (const _ of ['running', 'queued']) expect((await watcher.next('turn_error')).data.code).toBe('agent_lost');
  await refused(me.vote(requestId, 'allow'), 'permission_already_resolved');
  const [{ sessionId }] = paramsOf('session/prompt');
  expect((await agentReport(me, watcher)).paramsOf('session/load')).toMatchObject([{ sessionId }]);
});

/** Passes the agent's output on. Once its stdin closes, it withdraws the request and ends the turn as cancelled. */
const ORPHAN = `
  process.on('SIGTERM', () => {});
  const agent = require('node:child_process').spawn(process.execPath, [process.argv[1]], { stdio: ['pipe', 1, 2] });
  const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  let last;
  require('node:readline').createInterface({ input: process.stdin })
    .on('line', (line) => agent.stdin.write((last = line) + '\\n'))
    .on('close', () => {
      send({ method: '$/cancel_request', params: { requestId: 0 } });
      send({ id: JSON.parse(last).id, result: { stopReason: 'cancelled' } });
      console.error('last words');
      agent.stdin.end();
    });`;

test.each([
  ['SIGKILL', 'ended by SIGKILL'],
  ['SIGUSR1', 'code 7'],
])('an agent whose launcher dies of %s is lost, however it winds up the turn', async (signal, how) => {
  const pidFile = join(scratchHome(), 'pid');
  const launcher = 'echo $$ > "$0"; trap "exit 7" USR1; exec 3<&0; "$@" <&3 & wait';
  const agent = ['sh', '-c', launcher, pidFile, process.execPath, '-e', ORPHAN, SCRIPTED_AGENT];
  const { me, watcher } = await scene({ agent });
  await me.raise(watcher);
  process.kill(Number(linesOf(pidFile)[0]), signal);
  expect((await watcher.next('permission_resolved')).data.reason).toBe('agent_lost');
  const { code, message } = (await watcher.next('turn_error')).data;
  expect(code).toBe('agent_lost');
  expect(message).toMatch(new RegExp(`${how}.*last words`));
});

test('an agent that has to be killed when the daemon stops is not reported as a crash', async () => {
  const { daemon, me, watcher } = await scene({ quirks: { stubborn: true } });
  await me.raise(watcher);
  await daemon.stop();
  expect(daemon.output).not.toContain('ended by');
});

test.each([
  ['has no load', { results: { initialize: { protocolVersion: 1 } } }],
  ['fails to load', { errors: { 'session/load': { code: -32002, message: 'gone' } } }],
])('clients are told of the lost memory of an agent that %s', async (_, quirks) => {
  const { me, watcher } = await scene({ quirks });
  await me.prompt({ exit: 3 });
  expect((await watcher.next('turn_error')).data.message).toContain('code 3');
  expect((await agentReport(me, watcher)).paramsOf('session/new')).toHaveLength(1);
  const notices = watcher.events.filter(({ type }) => type === 'notice');
  expect(notices).toMatchObject([{ data: { code: 'agent_lost' } }, { data: { code: 'agent_memory_lost' } }]);
});

const LOGIN = { 'session/new': { code: -32000, message: 'Authentication required' } };

test.each([
  ['agent_not_found', /Check the command/, { agent: ['./no-such-agent'] }],
  ['agent_lost', /bad flag/, { agent: ['sh', '-c', 'echo bad flag >&2; exit 2'] }],
  ['agent_auth_required', /Log in/, { quirks: { errors: LOGIN } }],
  ['agent_bad_output', /version 7/, { quirks: { results: { initialize: { protocolVersion: 7 } } } }],
  ['agent_bad_output', /sessionId/, { quirks: { results: { 'session/new': {} } } }],
  ['agent_timeout', /initialize/, { quirks: { ignores: ['initialize'] }, settings: { agent: { callTimeoutMs: 50 } } }],
])('%s says what to do (%s), leaves no session, and the daemon goes on', async (code, message, options) => {
  const api = (await startDaemon(options)).api();
  await expect(api.createSession()).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect((await api.listSessions()).sessions).toEqual([]);
  expect((await api.deepHealth()).sessions).toBe(0);
});

test('junk is reported once and skipped, and unknown updates and line separators pass intact', async () => {
  const { me, watcher } = await scene();
  const update = { sessionUpdate: 'from_the_future', extra: { kept: true } };
  await me.prompt({ raw: 'Welcome!' }, { raw: '[1]' }, { raw: '{"id":99}' }, { update }, { say: 'a\u2028b\n\nid: 9' });
  await watcher.next('turn_complete');
  expect(watcher.events.filter(({ type }) => type === 'notice')).toMatchObject([
    { data: { code: 'agent_bad_output' } },
  ]);
  expect(watcher.events.at(-3).data.update).toEqual(update);
  expect(agentText(watcher.events.at(-2))).toBe('a\u2028b\n\nid: 9');
});

test('the agent is offered no files or terminal, and gets none by asking', async () => {
  const { me, watcher } = await scene();
  const [{ clientCapabilities }] = (await agentReport(me, watcher)).paramsOf('initialize');
  expect(clientCapabilities).toMatchObject({ fs: { readTextFile: false, writeTextFile: false }, terminal: false });
  for (const request of ['fs/write_text_file', 'terminal/create', 'vendor/thing']) {
    await me.prompt({ request });
    expect((await watcher.report()).reply.error.code).toBe(-32601);
  }
  await me.prompt({ request: 'session/request_permission', params: { sessionId: 'unknown' } });
  expect((await watcher.report()).reply.result).toEqual({ outcome: { outcome: 'cancelled' } });
});

test.each(['SIGTERM', 'SIGKILL'] as const)('a stubborn agent behind a wrapper does not outlive %s', async (signal) => {
  const pidFile = join(scratchHome(), 'pids');
  const quirks = JSON.stringify({ stubborn: true, pidFile });
  const { daemon } = await scene({ agent: ['sh', '-c', '"$@"; :', 'sh', process.execPath, SCRIPTED_AGENT, quirks] });
  expect(linesOf(pidFile).filter(isRunning)).toHaveLength(1);
  await daemon.stop(signal);
  await expect.poll(() => linesOf(pidFile).filter(isRunning)).toEqual([]);
});

test('a line just under 32 MiB passes, and a longer one stops the agent but not the session', async () => {
  const { api, me, sessionId, watcher } = await scene();
  watcher.close();
  const lastEvent = async () => (await api.sessionHistory({ sessionId, limit: 1 })).events[0];
  await me.prompt({ stream: 1, bytes: MAX_AGENT_LINE_BYTES - 1000 });
  await expect.poll(async () => (await api.sessionStatus({ sessionId })).hasActivePrompt).toBe(false);
  expect((await lastEvent()).type).toBe('turn_complete');
  const later = await me.watch();
  await me.prompt({ stream: 1, bytes: MAX_AGENT_LINE_BYTES });
  expect((await later.next('turn_error')).data.code).toBe('agent_bad_output');
  await say(me, 'again');
  await later.next('turn_complete');
});

test('line separators are escaped on the way to the agent', async () => {
  const stdin = join(scratchHome(), 'stdin');
  const { me } = await scene({ agent: ['sh', '-c', 'tee "$0" | "$@"', stdin, process.execPath, SCRIPTED_AGENT] });
  await say(me, 'a\u2028b\u2029c');
  await expect.poll(() => linesOf(stdin).join()).toContain(String.raw`a\u2028b\u2029c`);
});
