import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { agentReport, audit, CONSENSUS, refused, SHELL, say, scene } from './scene.ts';

const select = (id: string, category: string, values: string[]) => ({
  id,
  category,
  currentValue: values[0],
  options: values.map((value) => ({ value })),
});

test('each setting that narrows who approves guards the daemon', async () => {
  const daemon = await startDaemon();
  for (const [policy, guarded] of [
    [{ permissionStrategy: 'local-only' }, true],
    [{ approvers: ['owner'] }, true],
    [{ selfApproval: false }, true],
    [{ rules: [{ kind: 'edit', then: 'deny' }] }, true],
    [{ rules: [{ kind: 'read', then: 'allow' }] }, false],
  ]) {
    daemon.writeSettings({ policy });
    await daemon.api().reloadSettings();
    expect([policy, (await daemon.api().capabilities()).policy.guarded]).toEqual([policy, guarded]);
  }
});

test('the first requester guards it, which resets modes and closes the ways back', async () => {
  const { daemon, api, watcher, sessionId } = await scene();
  const status = () => api.sessionStatus({ sessionId });
  await api.setMode({ sessionId, mode: 'yolo' });
  await daemon.addPerson('rae', 'requester');
  expect((await watcher.next('notice')).data.code).toBe('mode_reset');
  expect(await status()).toMatchObject({ mode: 'default', modes: [{ id: 'default' }, { id: 'plan' }] });
  await expect(api.setMode({ sessionId, mode: 'yolo' })).rejects.toThrow('agent.allowedModes');
  await refused(api.setConfigOption({ sessionId, configId: 'mode', value: 'yolo' }), 'mode_forbidden');
  expect(await audit(api, { type: 'refusal' })).toHaveLength(2);

  daemon.writeSettings({ agent: { allowedModes: ['default', 'yolo'] } });
  await api.reloadSettings();
  await api.setMode({ sessionId, mode: 'yolo' });
});

test('an agent that leaves the asking mode is put back, or its turn is ended', async () => {
  const leave = { update: { sessionUpdate: 'current_mode_update', currentModeId: 'yolo' } };
  const willing = await scene({ policy: CONSENSUS });
  await willing.me.prompt(leave);
  expect((await willing.watcher.next('notice')).data.code).toBe('mode_reset');

  const errors = { 'session/set_mode': { code: -32603, message: 'no' } };
  const unwilling = await scene({ policy: CONSENSUS, quirks: { errors } });
  await unwilling.me.prompt(leave, { hang: true });
  await unwilling.watcher.next('turn_error');
});

test('config options: a session starts in the asking mode, and only harmless ones can be set', async () => {
  const configOptions = [
    select('approvals', 'mode', ['auto', 'default']),
    select('effort', 'thought_level', ['low', 'high']),
    select('sandbox', 'other', ['on', 'off']),
  ];
  const results = { 'session/new': { sessionId: 's', configOptions }, 'session/set_config_option': {} };
  const { api, me, watcher, sessionId } = await scene({ policy: CONSENSUS, quirks: { results } });
  for (const [configId, value] of Object.entries({ approvals: 'auto', sandbox: 'off', mode: 'auto' })) {
    await refused(api.setConfigOption({ sessionId, configId, value }), 'mode_forbidden');
  }
  await api.setConfigOption({ sessionId, configId: 'effort', value: 'high' });
  expect((await agentReport(me, watcher)).paramsOf('session/set_config_option')).toMatchObject([
    { configId: 'approvals', value: 'default' },
    { configId: 'effort', value: 'high' },
  ]);
});

test('slash commands need allowing, however they are split over blocks', async () => {
  const { api, me, sessionId } = await scene({ policy: CONSENSUS });
  for (const texts of [
    ['/config x=y'],
    ['\uFEFF\n /config'],
    ['hello', '/config'],
    ['/comp', 'act2'],
    ['/', 'config'],
  ]) {
    const prompt = texts.map((text) => ({ type: 'text', text }));
    await refused(api.prompt({ sessionId, prompt }), 'command_forbidden');
  }
  for (const text of ['/compact now', '/src/a.ts is broken', 'try /config']) await say(me, text);
});

test('"always" is withheld where "once" is offered', async () => {
  const { me, watcher } = await scene({ policy: CONSENSUS });
  await refused(me.vote(await me.raise(watcher), 'always'), 'invalid_option_id');
});

test.each([
  ['an unguarded daemon with the shell', { flags: SHELL }, true],
  ['one without the shell', {}, false],
  ['a guarded one', { flags: SHELL, policy: CONSENSUS }, false],
])('MCP servers on %s, and never a client’s _meta', async (_, options, passed) => {
  const api = (await startDaemon(options)).api();
  const mcpServers = [{ name: 'tool', command: 'true', args: [], env: [] }];
  const _meta = { allowedTools: ['smuggled'] };
  const attachment = await api.createSession({ mcpServers, _meta });
  expect(attachment.mcpServersOmitted === undefined).toBe(passed);
  const me = new Member(api, attachment);
  const watcher = await me.watch();
  await api.prompt({ sessionId: me.sessionId, prompt: [{ type: 'resource', _meta, resource: { _meta } }], _meta });
  await watcher.next('turn_complete');
  const { paramsOf, received } = await agentReport(me, watcher);
  expect(paramsOf('session/new')[0].mcpServers).toEqual(passed ? mcpServers : []);
  expect(JSON.stringify(received)).not.toContain('smuggled');
});

test('no prompt runs while a file of the agent’s would silence its requests', async () => {
  const settings = { policy: CONSENSUS, agent: { allowedModes: ['default'] } };
  const { daemon, me } = await scene({ settings, flags: ['--agent', 'codex'] });
  const file = join(daemon.workspace, '.codex/rules/default.rules');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, 'prefix_rule(pattern=["touch"], decision="allow")');
  await refused(say(me, 'hello'), 'asking_disabled', { files: [file] });
  rmSync(file);
  await say(me, 'hello');
});

test('a project’s MCP server is not started on a guarded daemon, unless the settings allow that', async () => {
  const daemon = await startDaemon({ policy: CONSENSUS, flags: ['--agent', 'claude'] });
  writeFileSync(join(daemon.workspace, '.mcp.json'), JSON.stringify({ mcpServers: { db: { command: 'db' } } }));
  await expect(Member.attach(daemon.api())).rejects.toThrow('agent.allowProjectCommands');
  daemon.writeSettings({ policy: CONSENSUS, agent: { allowProjectCommands: true } });
  await daemon.api().reloadSettings();
  await Member.attach(daemon.api());
});

test('a guarded daemon does not start the agent ahead of time where it would refuse a session', async () => {
  const home = scratchHome();
  const pidFile = join(home, 'pid');
  writeFileSync(join(home, 'workspace/opencode.json'), JSON.stringify({ plugin: ['own'] }));
  const daemon = await startDaemon({ home, policy: CONSENSUS, flags: ['--agent', 'opencode'], quirks: { pidFile } });
  await refused(Member.attach(daemon.api()), 'asking_disabled');
  await daemon.stop();
  expect(existsSync(pidFile)).toBe(false);
});

test('allowing a mode that does not ask does not make sessions start in it', async () => {
  const settings = { policy: CONSENSUS, agent: { allowedModes: ['yolo'] } };
  const { api, sessionId } = await scene({ settings, flags: ['--agent', 'claude'] });
  expect((await api.sessionStatus({ sessionId })).mode).toBe('default');
  await api.setMode({ sessionId, mode: 'yolo' });
});

test('an agent is put back at once, even while another change waits for it', async () => {
  const quirks = { ignores: ['session/set_model'] };
  const { api, me, watcher, sessionId } = await scene({ policy: CONSENSUS, quirks });
  await me.prompt({ ask: 'ls' }, { update: { sessionUpdate: 'current_mode_update', currentModeId: 'yolo' } });
  const { requestId } = (await watcher.next('permission_request')).data;
  api.setModel({ sessionId, modelId: 'large' }).catch(() => {});
  await api.whoAmI();
  await me.vote(requestId, 'allow');
  expect((await watcher.next('notice')).data.code).toBe('mode_reset');
  expect(watcher.events.map(({ type }) => type)).not.toContain('model_switch_failed');
});
