import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ASK, StdioClient } from '../acp/client.ts';
import { newPage, press, see, useChromium, visit } from '../browser/browser.ts';
import { Member, scriptOf } from '../support/member.ts';
import { CLI } from '../support/paths.ts';
import { HUB_TOKEN, useFleet, wholeTrail } from './fleet.ts';

const fleet = useFleet();
useChromium();

test('the console pairs, votes and shows the nodes through a hub', async () => {
  const { hub } = await fleet.startPair();
  const { link } = await hub.api().invite({ name: 'ana', role: 'approver' });
  const member = await Member.attach(hub.api());
  const watcher = await member.watch();
  await member.raise(watcher);
  const page = await newPage();
  await page.goto(link);
  await see(page, 'git push');
  await press(page, 'Allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  await visit(page, 'sessions');
  await see(page, 'alpha');
  await visit(page, `sessions/${member.sessionId}`);
  await see(page, 'Allowed by ana');
  await visit(page, 'audit');
  await see(page, 'git push');
});

test('`assent acp` works against a hub', async () => {
  const { hub, node } = await fleet.startPair();
  const editor = await new StdioClient(node, ['--url', hub.url], { ASSENT_TOKEN: HUB_TOKEN }).initialize();
  const { sessionId } = await editor.request('session/new', { cwd: node.workspace, mcpServers: [] });
  const turn = editor.prompt(sessionId, { ask: 'git push' });
  await editor.choose(await editor.next(ASK), 'allow');
  expect(await turn).toEqual({ stopReason: 'end_turn' });
  expect(editor.report.answers).toEqual(['allow']);
  expect((await editor.request('session/list', { cwd: node.workspace })).sessions).toMatchObject([{ sessionId }]);
});

test('the commands work against a hub', async () => {
  const { hub } = await fleet.startPair();
  expect(hub.output).toContain(`assent watch --url ${hub.url}`);
  const member = await Member.attach(hub.api());
  const watcher = await member.watch();
  const env = { PATH: process.env.PATH, HOME: hub.home, LANG: 'C.UTF-8', ASSENT_TOKEN: HUB_TOKEN };
  const tmux = (...args: string[]) =>
    execFileSync('tmux', ['-f', '/dev/null', '-S', join(hub.home, 'tmux.sock'), ...args], { env, encoding: 'utf8' });
  tmux('new-session', '-d', process.execPath, CLI, 'watch', '--url', hub.url);
  onTestFinished(() => void tmux('kill-server'));
  async function printed(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await hub.cli(...args);
    expect({ args, code, stderr }).toMatchObject({ code: 0 });
    return stdout;
  }

  const requestId = await member.raise(watcher);
  await expect.poll(() => tmux('capture-pane', '-p'), { interval: 100 }).toContain('$ git push');
  expect(await printed('pending')).toContain('git push');
  expect(await printed('sessions')).toContain(member.sessionId.slice(0, 8));
  await printed('approve', requestId);
  expect((await watcher.report()).answers).toEqual(['allow']);
  expect(await printed('prompt', scriptOf([{ say: 'hello' }])[0]?.text as string)).toContain('hello');
  await printed('invite', 'ana', '--role', 'approver');
  expect(await printed('people')).toContain('ana');
  await printed('reload');
  expect(await printed('audit', '--format', 'csv')).toContain('git push');
});

test('a hub audits what it refuses itself, and leaves to the node what the node refuses', async () => {
  const { hub } = await fleet.startPair();
  const viewer = await Member.attach(hub.api(await hub.addPerson('vi', 'viewer')));
  await expect(viewer.api.addPerson({ name: 'eve', role: 'approver' })).rejects.toMatchObject({ status: 403 });
  await expect(viewer.prompt({ say: 'hi' })).rejects.toMatchObject({ status: 403 });
  const refusals = async () =>
    (await wholeTrail(hub.api(), { type: 'refusal' }))
      .map((entry) => [entry.node, entry.person, entry.operation])
      .sort();
  await expect.poll(refusals).toEqual([
    ['alpha', 'vi', 'prompt'],
    ['hub', 'vi', 'addPerson'],
  ]);
  expect(await hub.cli('audit', 'verify')).toMatchObject({ code: 0 });
});
