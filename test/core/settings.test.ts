import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { InvalidPolicyConfigError, serve } from '../../src/index.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { audit, CONSENSUS, embedded, libraryOptions, refused, scene } from './scene.ts';

function settingsFile(text: string): string {
  const path = join(scratchHome(), 'settings.json');
  writeFileSync(path, text);
  return path;
}

test('comments, trailing commas, a byte order mark and the keys of Qwen Code are accepted', async () => {
  const others = '"$version": 3, "agents": {}, "privacy": {}, "proxy": "", "tools": {}, "permissions": {}';
  const text = `\uFEFF// ours\r\n{ ${others}, /* why */ "policy": { "permissionStrategy": "consensus", }, }`;
  const { api } = await embedded({ settings: settingsFile(text) });
  expect((await api.capabilities()).policy).toMatchObject({ permission: 'consensus' });
});

test.each([
  ['', /line 1/],
  ['[]', /JSON object/],
  ['{\n"policy": {', /line 2/],
  ['{"policy": {"veto": true}, "policy": {}}', /"policy" appears twice/],
  ['{"sessions": {"max": -1}}', /sessions\.max/],
])('the settings %j stop the start', async (text, message) => {
  await expect(serve({ ...libraryOptions(), settings: settingsFile(text) })).rejects.toThrow(message);
});

test.each([
  ['{"policy": null}', /policy/],
  ['{"policy": {"permissionStrategy": "Consensus"}}', /policy\.permissionStrategy.*local-only/],
  ['{"policy": {"stratgy": "consensus"}}', /stratgy.*permissionStrategy/],
  ['{"policy": {"rules": [{"command": "ls", "then": "permit"}]}}', /policy\.rules\[0\]/],
  ['{"Policy": {}}', /Did you mean "policy"/],
  ['{"policies": {}}', /Did you mean "policy"/],
  ['{"policy.permissionStrategy": "consensus"}', /Did you mean "policy"/],
  ['{"serve": {"permissionStrategy": "consensus"}}', /Did you mean "policy"/],
  ['{"rules": []}', /belongs under "policy"/],
])('the policy in %s stops the start', async (text, message) => {
  const start = serve({ ...libraryOptions(), settings: settingsFile(text) });
  await expect(start).rejects.toThrow(InvalidPolicyConfigError);
  await expect(start).rejects.toThrow(message);
});

test('a file that is named but missing, or a dangling link, does not mean the defaults', async () => {
  const home = scratchHome();
  await refused(serve({ ...libraryOptions(home), settings: join(home, 'missing.json') }), 'invalid_settings');
  mkdirSync(join(home, '.config/assent'), { recursive: true });
  symlinkSync('gone', join(home, '.config/assent/settings.json'));
  await refused(serve(libraryOptions(home)), 'invalid_settings');
});

test('neither state nor settings may lie in the workspace, also by way of a link', async () => {
  const home = scratchHome();
  symlinkSync(join(home, 'workspace'), join(home, 'link'));
  for (const folder of ['workspace', 'link']) {
    await expect(serve({ ...libraryOptions(home), stateDir: join(home, folder, 's') })).rejects.toThrow('--state-dir');
    await expect(serve({ ...libraryOptions(home), settings: join(home, folder, 's') })).rejects.toThrow('--settings');
  }
});

test('the start-up lines name the file and the policy, and a quorum without consensus warns', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'designated', consensusQuorum: 2 } });
  expect(daemon.output).toContain(daemon.settingsFile);
  expect(daemon.output).toMatch(/Policy +designated/);
  await expect.poll(() => daemon.output).toContain('consensusQuorum has no effect');
});

test('a reload is audited and leaves open requests as they were; a bad one changes nothing', async () => {
  const { daemon, api, me, watcher } = await scene({ policy: CONSENSUS });
  const policy = async () => (await api.capabilities()).policy.permission;
  await me.join();
  const requestId = await me.raise(watcher);
  for (const settings of ['{', { policy: { approvers: ['nobody'] } }]) {
    daemon.writeSettings(settings);
    await refused(api.reloadSettings(), 'invalid_settings');
  }
  rmSync(daemon.settingsFile);
  await refused(api.reloadSettings(), 'invalid_settings');
  expect(await policy()).toBe('consensus');

  daemon.writeSettings({});
  daemon.child.kill('SIGHUP');
  await expect.poll(policy).toBe('first-responder');
  expect(await me.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  expect(await audit(api, { type: 'policy' })).toMatchObject([{ trigger: 'start' }, { trigger: 'reload' }]);
});
