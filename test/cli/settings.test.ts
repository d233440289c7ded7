import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { runCli, scratchHome, startDaemon } from '../support/daemon.ts';

const rules = [
  { command: 'npm test *', then: 'allow' },
  { command: 'git push *', then: 'consensus', quorum: 2, approvers: ['ana', 'bo'] },
  { kind: 'edit', path: 'infra/**', then: 'local-only' },
  { kind: 'edit', then: 'allow' },
  { command: 'rm -rf *', then: 'deny' },
  { command: 'make *', then: 'designated' },
];

test('rules test prints the verdict and its rule, with no daemon', async () => {
  const home = scratchHome();
  const file = join(home, 'rules.json');
  writeFileSync(file, JSON.stringify({ policy: { rules } }));
  symlinkSync('infra', join(home, 'workspace/link'));
  const verdict = async (...args: string[]) =>
    (await runCli(home, ['rules', 'test', '--settings', file, ...args])).stdout;
  expect(await verdict('npm test -- x')).toMatch(/^allow\n.*rule 1 \(command "npm test \*"\)/);
  expect(await verdict('npm test && git push')).toMatch(/^ask: consensus of 2 among ana, bo\n.*rule 2/);
  expect(await verdict('echo $(rm -fr x)')).toMatch(/^deny\n.*rule 5/);
  expect(await verdict('ls')).toMatch(/^ask: first-responder\n.*default policy/);
  expect(await verdict('make; git push')).toMatch(/^refuse\n.*asked separately/);
  expect(await verdict('--path', 'link/main.tf')).toMatch(/^ask: local-only\n.*rule 3/);
  expect(await verdict('--path', '.claude/settings.json')).toMatch(/^ask: first-responder/);
  expect(await verdict('--kind', 'read', '--path', 'a')).toMatch(/^ask: first-responder/);
  expect(JSON.parse(await verdict('--path', 'a', '--json'))).toMatchObject({ then: 'allow', settings: file });
});

test('rules test names what is wrong', async () => {
  const home = scratchHome();
  const file = join(home, 'rules.json');
  writeFileSync(file, JSON.stringify({ policy: { rules: [{ command: 'ls', then: 'alow' }] } }));
  for (const [args, text] of [
    [[], 'Give a command'],
    [['--kind', 'write'], 'is not a kind; use one of'],
    [['ls', '--kind', 'edit'], 'kind execute'],
    [['ls', '--settings', file], 'policy.rules[0].then'],
    [['ls', '--settings', 'missing.json'], 'Cannot read'],
  ] as [string[], string][]) {
    const result = await runCli(home, ['rules', 'test', ...args]);
    expect(result).toMatchObject({ stdout: '', stderr: expect.stringContaining(text) });
  }
});

test.each([
  [[], 'first-responder'],
  [['--team'], 'consensus'],
])('the starter of init %j starts a daemon as it is, and allows nothing risky', async (flags, permission) => {
  const home = scratchHome();
  expect((await runCli(home, ['init', ...flags])).code).toBe(0);
  const text = readFileSync(join(home, '.config/assent/settings.json'), 'utf8');
  const settings = parse(text);
  expect(settings.policy.timeoutMs).toBeGreaterThanOrEqual(3_600_000);
  const schema = JSON.parse(readFileSync(new URL(settings.$schema), 'utf8'));
  expect(schema.properties.policy.properties.permissionStrategy.enum).toContain(permission);

  const verdict = async (...args: string[]) =>
    JSON.parse((await runCli(home, ['rules', 'test', '--json', ...args])).stdout).then;
  expect(await verdict('git status')).toBe('allow');
  for (const risky of [['npm test'], ['git diff --output=x'], ['--path', 'a'], ['--kind', 'read', '--path', '.env']]) {
    expect(await verdict(...risky)).toBe('ask');
  }

  const daemon = await startDaemon({ home, settings: text });
  expect((await daemon.api().capabilities()).policy.permission).toBe(permission);
  expect(daemon.output).not.toMatch(/warn/i);

  const withExamples = text.replaceAll('// { ', '{ ');
  daemon.writeSettings(withExamples);
  const { policy } = await daemon.api().reloadSettings();
  expect(policy.rules.length).toBeGreaterThan(settings.policy.rules.length);
});

test('init makes two named people agree on a push, in the place of an untouched starter only', async () => {
  const daemon = await startDaemon();
  rmSync(join(daemon.home, '.config/assent/settings.json'));
  const pushes = ['init', '--team', 'ana', 'bo', '--only', 'git push *'];
  expect((await daemon.cli(['init', '--team', 'ana'])).code).toBe(2);
  expect((await daemon.cli(['init', '--team', 'ana', 'b o'])).stderr).toContain('approvers');
  expect((await daemon.cli(['init'])).code).toBe(0);
  expect((await daemon.cli(pushes)).stdout).toContain('assent invite bo --role approver');
  for (const again of [['init'], ['init', '--team']])
    expect((await daemon.cli(again)).stderr).toContain('already exists');
  expect((await daemon.cli(['rules', 'test', 'git push'])).stdout).toMatch(/^ask: consensus of 2 among ana, bo/);
  expect((await daemon.cli(['rules', 'test', 'make'])).stdout).toMatch(/^ask: first-responder/);

  for (const name of ['ana', 'bo']) await daemon.addPerson(name);
  expect((await daemon.cli(['reload'])).code).toBe(0);
  expect((await daemon.api().capabilities()).policy.guarded).toBe(true);
});

test('init never overwrites', async () => {
  const home = scratchHome();
  const file = join(home, 'mine.json');
  writeFileSync(file, 'mine');
  expect((await runCli(home, ['init', '--settings', file])).stderr).toContain('already exists');
  expect(readFileSync(file, 'utf8')).toBe('mine');
});

test('reload applies valid settings, and keeps the old ones otherwise', async () => {
  const daemon = await startDaemon();
  const inForce = async () => (await daemon.api().capabilities()).policy.permission;
  daemon.writeSettings({ policy: { permissionStrategy: 'designated', consensusQuorum: 2 } });
  expect(await daemon.cli(['reload'])).toMatchObject({ code: 0, stderr: expect.stringContaining('no effect') });
  expect(await inForce()).toBe('designated');

  daemon.writeSettings({ policy: { approvers: ['zed'] } });
  expect((await daemon.cli(['reload'])).stderr).toMatch(/zed[\s\S]*old settings stay/);
  expect(await inForce()).toBe('designated');
});
