import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { chooseAgent } from '../../src/agent/launch.ts';
import { prepareLaunch } from '../../src/agent/locks.ts';
import { GEMINI_POLICY, type PresetName } from '../../src/agent/presets.ts';
import { folderWith } from './folders.ts';

const newLockDir = () => join(folderWith(), 'state', 'lo"ck$&s');
const launch = (name: PresetName, env: NodeJS.ProcessEnv = {}, lockDir = newLockDir()) =>
  prepareLaunch(chooseAgent({ name }), { lockDir, env });

const refusal = (code: string, text: string) =>
  expect.objectContaining({ code, message: expect.stringContaining(text) });

test('an agent without a preset starts as given', () => {
  const lockDir = newLockDir();
  const command = ['sudo', 'my-agent'];
  expect(prepareLaunch({ command, preset: undefined }, { lockDir, env: { A: '1' } })).toEqual({
    command,
    env: { A: '1' },
  });
  expect(existsSync(lockDir)).toBe(false);
});

test("claude's lock travels with each session", () => {
  expect(launch('claude').sessionMeta).toHaveProperty(
    'claudeCode.options.settings.permissions.ask',
    expect.arrayContaining(['Bash', 'Write']),
  );
});

test("codex's locks outrank the user's variables and keep the rest of them", () => {
  const given = {
    KEY: 'k',
    INITIAL_AGENT_MODE: 'agent',
    CODEX_CONFIG: '{"model":"m","features":{"hooks":true,"apps":true}}',
  };
  const { env } = launch('codex', Object.freeze(given));
  expect(env).toMatchObject({ KEY: 'k', INITIAL_AGENT_MODE: 'read-only' });
  expect(JSON.parse(env.CODEX_CONFIG ?? '')).toMatchObject({ model: 'm', features: { hooks: false, apps: true } });
});

test('each private path gets its own rule', () => {
  const place = { lockDir: newLockDir(), env: {}, privatePaths: ['/a', '/b$&'] };
  const { env } = prepareLaunch(chooseAgent({ name: 'codex' }), place);
  expect(JSON.parse(env.CODEX_CONFIG ?? '').permissions.assentlock.filesystem).toEqual({
    '/a': 'deny',
    '/b$&': 'deny',
  });
  expect(prepareLaunch(chooseAgent({ name: 'claude' }), place).sessionMeta).toHaveProperty(
    'claudeCode.options.settings.permissions.deny',
    ['Read(//a)', 'Read(//b$&)', 'Read(//a/**)', 'Read(//b$&/**)'],
  );
});

test('a malformed JSON variable stops the launch by name', () => {
  expect(() => launch('codex', { CODEX_CONFIG: '{"model":' })).toThrow(refusal('invalid_settings', 'CODEX_CONFIG'));
});

test('a lock that cannot be written stops the launch', () => {
  const lockDir = join(folderWith({ file: '' }), 'file');
  expect(() => launch('gemini', {}, lockDir)).toThrow(refusal('asking_disabled', lockDir));
});

describe('as another user', () => {
  const asAnother = (wrapper: string, lockDir: string) =>
    prepareLaunch(chooseAgent({ command: [wrapper, '-u', 'agent', 'gemini', '--acp'] }), { lockDir, env: {} });

  test.each(['sudo', '/usr/sbin/runuser', 'setpriv'])('%s is refused a lock folder inside a private one', (wrapper) => {
    expect(() => asAnother(wrapper, newLockDir())).toThrow(refusal('asking_disabled', '--lock-dir'));
  });

  test('the agent can read the locks in an open folder, whatever the umask', () => {
    const lockDir = mkdtempSync('/tmp/assent-locks-');
    const umask = process.umask(0o077);
    onTestFinished(() => {
      process.umask(umask);
      rmSync(lockDir, { recursive: true });
    });
    chmodSync(lockDir, 0o755);
    expect(statSync(asAnother('sudo', lockDir).command.at(-1) ?? '').mode & 0o777).toBe(0o644);
  });
});

test('sudo is told to keep the locks', () => {
  const choice = chooseAgent({ command: ['/usr/bin/sudo', '-u', 'agent', 'codex-acp'] });
  expect(prepareLaunch(choice, { lockDir: newLockDir(), env: {} }).command).toEqual([
    '/usr/bin/sudo',
    '--preserve-env=INITIAL_AGENT_MODE,CODEX_CONFIG',
    '-u',
    'agent',
    'codex-acp',
  ]);
});

describe('behind bwrap', () => {
  const wrapped = (name: PresetName, line: string) => {
    const lockDir = newLockDir();
    const { command } = prepareLaunch(chooseAgent({ name, command: line.split(' ') }), { lockDir, env: {} });
    return command.join(' ').replaceAll(lockDir, 'LOCKS');
  };

  test.each([
    ['qwen', 'bwrap --tmpfs /state -- ./start', 'bwrap --tmpfs /state --ro-bind LOCKS LOCKS -- ./start'],
    ['qwen', 'bwrap --tmpfs /state qwen --acp', 'bwrap --tmpfs /state --ro-bind LOCKS LOCKS qwen --acp'],
    ['codex', 'bwrap --tmpfs /state codex-acp', 'bwrap --tmpfs /state codex-acp'],
  ] as const)('%s sees any lock files it has: %s', (name, given, run) => {
    expect(wrapped(name, given)).toBe(run);
  });

  test('options with no known end stop the launch', () => {
    expect(() => wrapped('qwen', 'bwrap --tmpfs /state ./start')).toThrow(refusal('invalid_settings', 'Put --'));
  });

  test('--clearenv stops the launch of an agent whose lock is a variable', () => {
    expect(() => wrapped('codex', 'bwrap --clearenv -- codex-acp')).toThrow(refusal('asking_disabled', '--clearenv'));
    expect(wrapped('claude', 'bwrap --clearenv -- claude-agent-acp')).toBe('bwrap --clearenv -- claude-agent-acp');
  });
});

test("gemini's policy is restored at each launch, without writing through a link", () => {
  const lockDir = newLockDir();
  const policy = `${lockDir}/gemini-policy.toml`;
  expect(launch('gemini', {}, lockDir).command).toEqual(['gemini', '--acp', '--admin-policy', policy]);

  const other = join(folderWith({ other: 'untouched' }), 'other');
  rmSync(policy);
  symlinkSync(other, policy);
  launch('gemini', {}, lockDir);
  expect(readFileSync(policy, 'utf8')).toBe(GEMINI_POLICY);
  expect(readFileSync(other, 'utf8')).toBe('untouched');
});

describe('qwen', () => {
  test("keeps the machine's system settings and defaults under the lock", () => {
    const text =
      '\uFEFF{ /* ours */ "model": {"name": "m"}, "disableAllHooks": false, "permissions": {"deny": ["WebFetch"]}, }';
    const machine = folderWith({ 'settings.json': text });
    const { env } = launch('qwen', { QWEN_CODE_SYSTEM_SETTINGS_PATH: join(machine, 'settings.json') });

    expect(JSON.parse(readFileSync(env.QWEN_CODE_SYSTEM_SETTINGS_PATH ?? '', 'utf8'))).toMatchObject({
      model: { name: 'm' },
      disableAllHooks: true,
      permissions: {
        deny: expect.arrayContaining(['WebFetch', 'agent']),
        ask: expect.arrayContaining(['Bash', 'Edit']),
      },
    });
    expect(env.QWEN_CODE_SYSTEM_DEFAULTS_PATH).toBe(join(machine, 'system-defaults.json'));
    expect(readFileSync(join(machine, 'settings.json'), 'utf8')).toBe(text);
  });

  test('does not start over system settings that it cannot read', () => {
    const file = join(folderWith({ 'settings.json': '[]' }), 'settings.json');
    expect(() => launch('qwen', { QWEN_CODE_SYSTEM_SETTINGS_PATH: file })).toThrow(refusal('invalid_settings', file));
  });
});

describe('opencode', () => {
  test('gets a new password for each process', () => {
    const [first, second] = [1, 2].map(
      () => launch('opencode', { OPENCODE_SERVER_PASSWORD: 'known' }).env.OPENCODE_SERVER_PASSWORD,
    );
    expect(first).toMatch(/^[\w-]{43}$/);
    expect(second).not.toBe(first);
  });

  test("has its rules last, and its plugin beside the user's", () => {
    const { env } = launch('opencode', {
      OPENCODE_PERMISSION: '{"bash*":"allow","*":"allow"}',
      OPENCODE_CONFIG_CONTENT: '{"model":"m","plugin":["login"]}',
    });
    expect(env.OPENCODE_PERMISSION).toBe('{"*":"allow","bash*":"ask","edit*":"ask","*_*":"ask","task*":"deny"}');
    const { model, plugin } = JSON.parse(env.OPENCODE_CONFIG_CONTENT ?? '');
    expect([model, plugin[0], existsSync(plugin[1])]).toEqual(['m', 'login', true]);
  });

  test.each([
    ['> f', 'true; > f'],
    ['cd . > f', 'true; cd . > f'],
    ['export A=1 >f', 'true; export A=1 >f'],
    ['a=1 > f', 'true; a=1 > f'],
    ['f () { cd .; } > f', 'true; f () { cd .; } > f'],
    ['npm test 2>&1', 'npm test 2>&1'],
    ['cd src && ls', 'cd src && ls'],
  ])('has `%s` asked about as `%s`', async (command, asked) => {
    const [plugin] = JSON.parse(launch('opencode').env.OPENCODE_CONFIG_CONTENT ?? '').plugin;
    const { AssentLocks } = await import(`data:text/javascript;base64,${readFileSync(plugin, 'base64')}`);
    const args = { command };
    await (await AssentLocks())['tool.execute.before']({ tool: 'bash' }, { args });
    expect(args.command).toBe(asked);
  });
});
