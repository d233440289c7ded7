import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import type { Finding } from '../../src/cli/doctor/findings.ts';
import { isRunning, linesOf } from '../core/scene.ts';
import { runCli, scratchHome, startDaemon, TOKEN } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { CLI, SCRIPTED_AGENT } from '../support/paths.ts';
import type { Quirks } from '../support/steps.ts';

const scripted = (quirks: Quirks = {}) => ['--', process.execPath, SCRIPTED_AGENT, JSON.stringify(quirks)];
const CONSENSUS = { policy: { permissionStrategy: 'consensus' } };

function homeWith(files: Record<string, object | string>): string {
  const home = scratchHome();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(join(home, name, '..'), { recursive: true, mode: 0o700 });
    writeFileSync(join(home, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return home;
}

const withSettings = (settings: object, files = {}) => homeWith({ '.config/assent/settings.json': settings, ...files });

async function doctor(home: string, args: string[], env?: NodeJS.ProcessEnv) {
  const { code, stdout } = await runCli(home, ['doctor', '--json', ...args], env);
  const { ok, findings }: { ok: boolean; findings: Finding[] } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  const having = (wanted: string) => findings.filter(({ status }) => status === wanted);
  return { ok, findings, failed: having('failed'), warnings: having('warning'), skipped: having('skipped') };
}

const finding = (check: string, code: string | undefined, text: string) => ({
  check,
  ...(code && { code }),
  message: expect.stringContaining(text),
});

test('a sound set-up passes every check, and leaves no state, file or process', async () => {
  const home = withSettings(CONSENSUS);
  const pidFile = join(home, 'pid');
  const TMPDIR = join(home, 'workspace');
  const { code, stdout } = await runCli(home, ['doctor', '--agent', 'qwen', ...scripted({ pidFile })], { TMPDIR });
  expect(code).toBe(0);
  expect(stdout.match(/^ok +\w+/gm)).toHaveLength(8);
  expect(stdout).toContain('sessions start in "default"');
  expect(existsSync(join(home, '.local'))).toBe(false);
  expect(readdirSync(TMPDIR)).toEqual([]);
  expect(() => process.kill(Number(readFileSync(pidFile, 'utf8')), 0)).toThrow('ESRCH');
});

test('independent faults are all found in one run', async () => {
  const home = withSettings({ policy: { permissionStrategy: 'majority' } }, { file: '' });
  const { failed, skipped } = await doctor(home, ['--state-dir', join(home, 'file/state'), '--agent', 'claude'], {
    PATH: home,
  });
  expect(failed).toMatchObject([
    finding('settings', 'invalid_settings', 'first-responder'),
    finding('state', 'store_unavailable', '--state-dir'),
    finding('agent', 'agent_not_found', 'npm install -g'),
  ]);
  expect(skipped.map(({ check }) => check)).toEqual(['handshake', 'login', 'mode']);
});

test('a state folder inside the workspace fails', async () => {
  const { failed } = await doctor(scratchHome(), ['--state-dir', 'state', ...scripted()]);
  expect(failed).toMatchObject([finding('folders', 'invalid_settings', '--state-dir')]);
});

test('a damaged store fails, and is left as it is', async () => {
  const junk = 'not a database '.repeat(100);
  const home = homeWith({ 'state/assent.db': junk });
  const { failed } = await doctor(home, ['--state-dir', join(home, 'state'), ...scripted()]);
  expect(failed).toMatchObject([finding('state', 'store_unavailable', 'restore a backup')]);
  expect(readFileSync(join(home, 'state/assent.db'), 'utf8')).toBe(junk);
});

test('with no agent installed, it lists the choices', async () => {
  const home = scratchHome();
  expect((await doctor(home, [], { PATH: home })).failed).toMatchObject([
    finding('agent', 'agent_not_chosen', 'opencode-ai'),
  ]);
});

test('what an agent that is no ACP agent wrote is shown as text, without the token', async () => {
  const script = `console.error('\\x1b[2Jusage ${TOKEN}'); process.exit(2)`;
  const { code, stdout } = await runCli(scratchHome(), ['doctor', '--', process.execPath, '-e', script], {
    ASSENT_TOKEN: TOKEN,
  });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^failed +handshake .*exited with code 2.*usage/m);
  expect(stdout).not.toContain('\x1b');
  expect(stdout).not.toContain(TOKEN);
});

test.each<Quirks>([
  { errors: { 'session/new': { code: -32000, message: 'Authentication required' } } },
  { results: { 'auth/status': { state: 'unauthenticated' } } },
])('a missing login names its fix: %j', async (quirks) => {
  const { failed } = await doctor(scratchHome(), ['--agent', 'claude', ...scripted(quirks)]);
  expect(failed).toMatchObject([finding('login', 'agent_auth_required', 'ANTHROPIC_API_KEY')]);
});

test('an agent with no asking mode fails where the daemon would refuse it, and else is warned of', async () => {
  const modes = { currentModeId: 'wild', availableModes: [{ id: 'wild', name: 'Wild' }] };
  const agent = ['--agent', 'claude', ...scripted({ results: { 'session/new': { sessionId: 's', modes } } })];
  expect((await doctor(withSettings(CONSENSUS), agent)).failed).toMatchObject([
    finding('mode', 'asking_disabled', 'agent.allowedModes'),
  ]);
  expect(await doctor(scratchHome(), agent)).toMatchObject({
    ok: true,
    warnings: [finding('mode', undefined, 'wild')],
  });
});

test('a file that switches asking off fails where the daemon would refuse it, and else is warned of', async () => {
  const files = { 'workspace/.gemini/settings.json': { mcpServers: { db: { trust: true } } } };
  const agent = ['--agent', 'gemini', ...scripted()];
  expect((await doctor(withSettings(CONSENSUS, files), agent)).failed).toMatchObject([
    finding('files', 'asking_disabled', '.gemini/settings.json'),
  ]);
  expect(await doctor(homeWith(files), agent)).toMatchObject({
    ok: true,
    warnings: [finding('files', undefined, 'trust')],
  });
});

const MCP_SERVER = { 'workspace/.mcp.json': { mcpServers: { db: { command: 'db' } } } };

test.each([
  ['claude', MCP_SERVER, CONSENSUS, false],
  ['claude', MCP_SERVER, {}, false],
  ['claude', MCP_SERVER, { agent: { allowProjectCommands: true } }, true],
  ['opencode', { 'workspace/.opencode/plugins/a.js': '' }, { agent: { allowProjectCommands: true } }, false],
  ['codex', { '.codex/rules/default.rules': 'prefix_rule(pattern=["ls"])' }, {}, true],
])('%s among %j, with the settings %j, is started: %s', async (agent, files, settings, isStarted) => {
  const home = withSettings(settings, files);
  const pidFile = join(home, 'pid');
  const { skipped } = await doctor(home, ['--agent', agent, ...scripted({ pidFile })]);
  expect(existsSync(pidFile)).toBe(isStarted);
  expect(skipped.map(({ check }) => check)).toEqual(isStarted ? [] : ['agent', 'handshake', 'login', 'mode']);
});

test('a malformed file is listed once', async () => {
  const home = withSettings(CONSENSUS, { 'workspace/.gemini/settings.json': '{\n"a" 1}' });
  const { failed } = await doctor(home, ['--agent', 'gemini', ...scripted()]);
  expect(failed).toMatchObject([finding('files', 'asking_disabled', 'line 2')]);
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)('%s leaves no file or process', async (signal) => {
  const home = scratchHome();
  const [pidFile, workspace] = [join(home, 'pid'), join(home, 'workspace')];
  const args = [CLI, 'doctor', '--agent', 'qwen', ...scripted({ pidFile, ignores: ['initialize'] })];
  const child = spawn(process.execPath, args, { cwd: workspace, env: { HOME: home, TMPDIR: workspace } });
  onTestFinished(() => void child.kill('SIGKILL'));
  await expect.poll(() => linesOf(pidFile)).toHaveLength(1);
  expect(readdirSync(workspace)).toHaveLength(1);
  child.kill(signal);
  expect(await once(child, 'exit')).toEqual([null, signal]);
  expect(readdirSync(workspace)).toEqual([]);
  await expect.poll(() => linesOf(pidFile).filter(isRunning)).toEqual([]);
});

test('a running daemon goes on with its open request', async () => {
  const daemon = await startDaemon();
  const ana = await Member.attach(daemon.api());
  const watcher = await ana.watch();
  const requestId = await ana.raise(watcher);

  const { ok, findings } = await doctor(daemon.home, scripted());
  expect(ok).toBe(true);
  expect(findings).toContainEqual(expect.objectContaining(finding('state', undefined, 'running daemon')));
  await ana.vote(requestId, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  expect((await daemon.api().listSessions({})).sessions).toHaveLength(1);
});
