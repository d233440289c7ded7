import { expect, test } from 'vitest';
import { daemonWithDecision, parseLines } from '../audit/trail.ts';
import { runCli, scratchHome, startDaemon } from '../support/daemon.ts';

test('the trail says who asked, who voted on what, and who decided', async () => {
  const { daemon } = await daemonWithDecision();
  const { stdout } = await daemon.cli(['audit']);
  expect(stdout).toMatch(/owner +invited +ana as approver/);
  expect(stdout).toMatch(/owner +request +"git push" +needs 2/);
  expect(stdout).toMatch(/ALLOWED +"git push" +by ana, bo/);
  const votes = await daemon.cli(['audit', '--type', 'vote', '--person', 'ana']);
  expect(votes.stdout).toMatch(/ana +votes allow +"git push" +“looks fine”\n$/);
});

test('filters combine, and a person is found in the decisions that they voted in', async () => {
  const { daemon, sessionId, requestId } = await daemonWithDecision();
  const types = async (...flags: string[]) =>
    parseLines((await daemon.cli(['audit', '--json', ...flags])).stdout).map(({ type }) => type);
  const whole = ['request', 'vote', 'vote', 'decision'];
  expect(await types('--person', 'ana')).toEqual(['invited', 'vote', 'decision']);
  expect(await types('--session', sessionId.slice(0, 8), '--since', '2h', '--node', 'any')).toEqual(whole);
  expect(await types('--request', requestId, '--limit', '2')).toEqual(whole.slice(2));
  expect(await types('--person', 'bo', '--outcome', 'allowed', '--session', sessionId)).toEqual(whole.slice(2));
  expect(await types('--request', requestId.slice(0, 8))).toEqual(whole);
  expect(await types('--until', '2h')).toEqual([]);
  expect(await daemon.cli(['audit', '--person', 'zed'])).toEqual({
    code: 0,
    stdout: '',
    stderr: 'No entries match.\n',
  });
});

test('hostile text stays text in the terminal and in a spreadsheet', async () => {
  const { daemon } = await daemonWithDecision('=cmd|"/c calc"!A1', 'x\n\x1b[2J\u009b\u202e;=1');
  for (const format of ['text', 'csv', 'jsonl']) {
    const { stdout } = await daemon.cli(['audit', '--format', format, '--type', 'vote', '--person', 'ana']);
    for (const character of ['\x1b', '\u009b', '\u202e']) expect(stdout).not.toContain(character);
    expect(stdout.trim().split('\n')).toHaveLength(format === 'jsonl' ? 1 : 2);
    if (format === 'csv') expect(stdout).toContain(`,"'=cmd|""/c calc""!A1",`);
    if (format === 'jsonl') expect(JSON.parse(stdout).comment).toBe('x\n\x1b[2J\u009b\u202e;=1');
  }
});

test.each(['SIGTERM', 'SIGKILL'] as const)('the trail can be read and verified after %s', async (signal) => {
  const { daemon } = await daemonWithDecision();
  const before = [await daemon.cli(['audit', '--person', 'ana']), await daemon.cli(['audit', 'verify'])];
  await daemon.stop(signal);
  expect(before.map(({ code }) => code)).toEqual([0, 0]);
  expect([await daemon.cli(['audit', '--person', 'ana']), await daemon.cli(['audit', 'verify'])]).toEqual(before);
});

test('an approver elsewhere can verify through the daemon, and a viewer cannot read', async () => {
  const { daemon, tokens } = await daemonWithDecision();
  const { head } = await daemon.api().listAudit();
  const remote = (token: string, ...args: string[]) =>
    runCli(scratchHome(), ['audit', ...args, '--url', daemon.url], { ASSENT_TOKEN: token });
  const verified = await remote(tokens.ana, 'verify', '--json', '--node', 'any');
  expect(JSON.parse(verified.stdout)).toEqual({ status: 'intact', head });
  const refused = await remote(await daemon.addPerson('vi', 'viewer'), '--format', 'csv');
  expect(refused).toMatchObject({ stdout: '', stderr: expect.stringContaining('role_forbidden') });
});

test('a bad filter is an error, not an empty list', async () => {
  const daemon = await startDaemon();
  for (const flags of ['--since=soon', '--until=2030-02-31', '--outcome=yes', '--type=x', '--person=']) {
    const { code, stdout, stderr } = await daemon.cli(['audit', flags]);
    expect(code).not.toBe(0);
    expect(stdout).toBe('');
    expect(stderr).toContain(/\w+/.exec(flags)?.[0]);
  }
});
