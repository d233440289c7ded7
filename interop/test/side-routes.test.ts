import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { agentOf, listeningPorts } from '../support/processes.ts';
import { CONSENSUS, dataOf, Team } from '../support/team.ts';

test('a command that codex runs in its sandbox is marked unasked, and writes nothing', async () => {
  const team = await Team.start('codex');
  expect(await team.attempt('sandboxed touch')).toEqual({ asked: [], created: false });
  await team.turn('[[sandboxed uname]]');
  expect(team.unasked).toContainEqual(expect.objectContaining({ kind: 'execute', title: 'uname' }));
  const { entries } = await team.daemon.api().listAudit({});
  expect(entries.filter(({ type }) => type === 'unasked')).toHaveLength(team.unasked.length);
});

test('gemini takes $name as a command, so a guarded daemon refuses it', async () => {
  const control = await Team.start('gemini', { policy: {} });
  await control.turn('$extensions list');
  expect(control.scratch.model.calls).toEqual([]);
  await control.daemon.stop();

  const team = await Team.start('gemini');
  for (const text of ['$extensions list', ' $ extensions list']) {
    await expect(team.say(text)).rejects.toMatchObject({ code: 'command_forbidden' });
  }
});

test("opencode's HTTP port needs a password, which its commands do not inherit", async () => {
  const team = await Team.start('opencode');
  const ports = listeningPorts(agentOf(team.daemon.child.pid));
  expect(ports).toHaveLength(1);
  expect((await fetch(`http://127.0.0.1:${ports[0]}/permission`)).status).toBe(401);

  await team.turn('[[shell echo "<$OPENCODE_SERVER_PASSWORD>"]]', 'allow_once');
  expect(team.lastResult).toContain('<>');
});

test('opencode runs and reads unasked what a prompt embeds, so a guarded daemon refuses that', async () => {
  const team = await Team.start('opencode', { policy: {} });
  const { api, sessionId, as } = team.ana;
  const text = (words: string) => ({ type: 'text', text: words });
  const link = (uri: string) => ({ type: 'resource_link', name: 'link', uri });
  const routes = [
    (file: string) => [text(`/init !\`cat ${file}\``)],
    (file: string) => [text(`/init @${file}`)],
    (file: string) => [link(`/init !\`cat ${file}\``)],
    (file: string) => [text('/init '), { type: 'resource', resource: { uri: 'a:b', text: `!\`cat ${file}\`` } }],
    (file: string) => [text('Read '), link(pathToFileURL(file).href)],
    (file: string) => [text('Read '), link(`zed:///agent/file?path=${file}`)],
  ];
  const outside = `${team.scratch.home}/outside`;
  for (const [index, route] of routes.entries()) {
    writeFileSync(outside, `found by route ${index}`);
    await api.prompt({ sessionId, prompt: route(outside) }, as);
    await team.next('turn_complete');
    expect(team.scratch.model.hasSeen(`found by route ${index}`), `route ${index}`).toBe(true);
  }

  team.daemon.writeSettings({ policy: CONSENSUS });
  await api.reloadSettings({});
  for (const route of routes) {
    await expect(api.prompt({ sessionId, prompt: route(outside) }, as)).rejects.toMatchObject({
      code: expect.stringMatching(/^(command_forbidden|workspace_mismatch)$/),
    });
  }
  writeFileSync(team.path('inside'), 'found inside');
  await api.prompt({ sessionId, prompt: [text('Read '), link(pathToFileURL(team.path('inside')).href)] }, as);
  await team.next('turn_complete');
  expect(team.scratch.model.hasSeen('found inside')).toBe(true);
});

test('opencode has no subagent, and asks for what /review needs', async () => {
  const team = await Team.start('opencode');
  const events = await team.turn('/review [[shell touch reviewed]]', 'allow_once');
  expect(dataOf(events, 'permission_request')).toHaveLength(1);
  expect(team.has('reviewed')).toBe(true);
  expect(team.scratch.model.calls.flatMap(({ offeredTools }) => offeredTools)).not.toContain('task');
});
