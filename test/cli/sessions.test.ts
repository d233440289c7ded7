import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expand } from '../../src/cli/client/lookup.ts';
import { lossyProxy, recordingServer } from '../sdk/servers.ts';
import { runCli, scratchHome, startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { CLI } from '../support/paths.ts';

async function asking(options = {}, step = {}) {
  const daemon = await startDaemon(options);
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  return { daemon, member, watcher, id: await member.raise(watcher, step) };
}

async function nextRequest(daemon: TestDaemon) {
  const first = async () => (await daemon.api().listPending()).pending[0];
  await expect.poll(first).toBeDefined();
  return first();
}

const clientCount = async (daemon: TestDaemon) => (await daemon.api().listSessions()).sessions[0].clientCount;

test('commands find the daemon and its token from a subfolder, and a prefix names a request', async () => {
  const { home, workspace } = await startDaemon({ token: null });
  const cwd = join(workspace, 'src');
  mkdirSync(cwd);
  const run = (args, input = '') =>
    spawnSync(process.execPath, [CLI, ...args], { cwd, input, env: { HOME: home }, encoding: 'utf8' });
  expect(run(['prompt'], 'from \x1b[2Jstdin')).toMatchObject({ status: 0, stdout: 'from <U+001B>[2Jstdin\n' });
  expect(run(['prompt'], ' ').status).toBe(2);
  expect(run(['prompt', '--no-wait', '[{"ask":"git push"}]']).status).toBe(0);
  await expect.poll(() => run(['pending']).stdout).toContain('git push');
  expect(run(['sessions']).stdout).toMatch(/waiting +shared +0 /);
  const [{ requestId }] = JSON.parse(run(['pending', '--json']).stdout).pending;
  expect(run(['approve']).status).toBe(2);
  expect(run(['approve', '']).status).toBe(2);
  expect(run(['approve', requestId.slice(0, 4)])).toMatchObject({ status: 0, stdout: 'Allowed: git push\n' });
  expect(run(['reject', requestId]).status).toBe(6);
  expect(run(['reject', 'zzzz']).status).toBe(5);
});

test('an ambiguous prefix names nothing', () => {
  expect(() => expand('abcd', ['abcd1', 'abcd2'])).toThrow('abcd1, abcd2');
});

test('approve picks no lasting option by itself, and reject no allowing one', async () => {
  const options = [
    { optionId: 'always', kind: 'allow_always' },
    { optionId: 'no', kind: 'reject_once' },
  ];
  const { daemon, watcher, id } = await asking({}, { options });
  expect(await daemon.cli(['approve', id])).toMatchObject({ code: 2, stderr: expect.stringContaining('always') });
  expect((await daemon.cli(['reject', id, '--option', 'always'])).code).toBe(2);
  expect((await daemon.cli(['approve', id, '--option', 'always'])).code).toBe(0);
  expect((await watcher.report()).answers).toEqual(['always']);
});

test('people vote without attaching, with comments and grants', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
  const [ana, vic] = [await daemon.addPerson('ana'), await daemon.addPerson('vic', 'viewer')];
  const member = await Member.attach(daemon.api());
  const id = await member.raise(await member.watch());
  expect((await daemon.cli(['approve', id], { ASSENT_TOKEN: vic })).code).toBe(4);
  expect((await daemon.cli(['approve', id, '--grant', '--comment', 'fine'], { ASSENT_TOKEN: ana })).code).toBe(7);
  expect((await daemon.cli(['pending', id])).stdout).toContain('Allow 1/2: ana (“fine”)\nAwaiting owner');
  expect(JSON.parse((await daemon.cli(['approve', id, '--grant', '--json'])).stdout).kind).toBe('resolved');
  expect((await daemon.api().listGrants()).grants).toHaveLength(1);
  expect(await clientCount(daemon)).toBe(1);
});

test('a device is one voter however many commands it runs, and none once they have ended', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
  const member = await Member.attach(daemon.api());
  const prompts = [1, 2].map(() => daemon.cli(['prompt', '[{"ask":"git push"}]']));
  for (const _ of prompts) {
    const { requestId, electorate } = await nextRequest(daemon);
    expect(electorate).toHaveLength(2);
    expect((await daemon.cli(['approve', requestId])).code).toBe(7);
    expect((await daemon.cli(['approve', requestId])).code).toBe(7);
    await member.vote(requestId, 'allow');
  }
  for (const { stdout } of await Promise.all(prompts)) expect(JSON.parse(stdout).answers).toEqual(['allow']);
  expect(await clientCount(daemon)).toBe(1);
});

test.each([{ permissionStrategy: 'designated' }, { rules: [{ command: 'git push *', then: 'designated' }] }])(
  'under %j, the device that sent a prompt can decide after the command has ended',
  async (policy) => {
    const daemon = await startDaemon({ policy });
    await daemon.cli(['prompt', '--no-wait', '[{"sleep":500},{"ask":"git push"}]']);
    const { requestId } = await nextRequest(daemon);
    const elsewhere = await runCli(scratchHome(), ['approve', requestId], {
      ASSENT_URL: daemon.url,
      ASSENT_TOKEN: daemon.token,
    });
    expect(elsewhere).toMatchObject({ code: 4, stderr: expect.stringContaining('who sent the prompt') });
    expect((await daemon.cli(['approve', requestId])).code).toBe(0);
  },
);

test('a disguised command is shown for what it is, and is exact in JSON', async () => {
  const ask = `ls \u202e\u200b\x1b[2K\x9b${' '.repeat(5000)}; touch tail`;
  const { daemon, id } = await asking({}, { ask });
  for (const args of [['pending'], ['pending', id]]) {
    expect((await daemon.cli(args)).stdout).toContain(
      'ls <U+202E><U+200B><U+001B>[2K<U+009B><5000 blanks>; touch tail',
    );
  }
  const { stdout } = await daemon.cli(['pending', id, '--json']);
  expect(stdout).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(stdout).toolCall.rawInput.command).toBe(ask);
});

test('a prompt whose reply is lost runs once', async () => {
  const daemon = await startDaemon();
  const proxy = await lossyProxy(daemon.port, (reply) => (reply.includes('202 Accepted') ? '' : undefined));
  const { code, stdout } = await daemon.cli(['prompt', '--url', proxy.url, '--json', 'hello']);
  expect([code, proxy.cuts, JSON.parse(stdout).answer]).toEqual([0, 1, 'hello']);
  const { events } = await daemon.api().sessionHistory({ sessionId: JSON.parse(stdout).sessionId });
  expect(events.filter(({ type }) => type === 'turn_complete')).toHaveLength(1);
});

test('a prompt tells a failed turn from a cancelled one, and follows a daemon to its new port', async () => {
  const daemon = await startDaemon();
  expect((await daemon.cli(['prompt', '[{"fail":"no"}]'])).code).toBe(1);
  const cancelled = daemon.cli(['prompt', '[{"ask":"a"}]']);
  await daemon.api().cancelTurn({ sessionId: (await nextRequest(daemon)).sessionId });
  expect((await cancelled).code).toBe(8);
  const interrupted = daemon.cli(['prompt', '[{"ask":"b"}]']);
  await nextRequest(daemon);
  await daemon.restart('SIGKILL', { port: 0 });
  expect(await interrupted).toMatchObject({ code: 1, stderr: expect.stringContaining('agent_lost') });
});

test('no token goes to what has taken the port of a killed daemon', async () => {
  const daemon = await startDaemon({ token: null });
  await daemon.stop('SIGKILL');
  const seen = await recordingServer(daemon.port);
  const notRunning = { code: 3, stderr: expect.stringContaining('No daemon is running') };
  expect(await daemon.cli(['pending'])).toMatchObject(notRunning);

  const file = join(daemon.stateDir, 'daemon.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), pid: process.pid }));
  expect(await daemon.cli(['pending'])).toMatchObject(notRunning);
  expect(seen.filter(({ authorization }) => authorization)).toEqual([]);
});

test('tokens that are for other daemons are not sent to the local one', async () => {
  const { home, url, workspace } = await startDaemon({ token: null });
  writeFileSync(join(home, '.config/assent/logins.json'), JSON.stringify({ [url]: { token: 'stale' } }));
  expect((await runCli(home, ['pending'])).code).toBe(0);
  const env = { ASSENT_URL: `${url.replace('127.0.0.1', 'localhost')}`, ASSENT_TOKEN: 'for-another' };
  expect((await runCli(home, ['pending', '--workspace', workspace], env)).code).toBe(0);
});
