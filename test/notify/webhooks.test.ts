import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Libsql from 'libsql';
import { expect, test } from 'vitest';
import { STATE_FILES } from '../../src/daemon/locations.ts';
import { type DaemonOptions, startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { type Call, Receiver, SECRET, verified } from './receivers.ts';

const HOOK = '/hooks/secret-part-of-the-url';

async function setUp({ policy = {}, ...options }: DaemonOptions = {}, webhook: object = {}) {
  const receiver = await Receiver.start();
  const webhooks = [{ url: receiver.url + HOOK, secret: SECRET, ...webhook }];
  const daemon = await startDaemon({ ...options, settings: { policy, notifications: { webhooks } } });
  const member = await Member.attach(daemon.api());
  return { receiver, daemon, member, watcher: await member.watch() };
}

const accepted = ({ calls }: Receiver) => calls.filter(({ status }) => status === 201).map(verified);

test('a failed delivery is retried; its link decides nothing; the approval works once', async () => {
  const { receiver, daemon, member, watcher } = await setUp();
  receiver.answer = () => (receiver.calls.length === 0 ? 500 : 201);
  const requestId = await member.raise(watcher);

  const [first, second] = await receiver.reached(HOOK, 2);
  expect(second.headers['webhook-id']).toBe(first.headers['webhook-id']);
  const { type, data } = verified(second);
  expect(type).toBe('request.waiting');
  expect(data).toMatchObject({ requestId, summary: 'git push', clipped: false, policy: 'first-responder' });
  expect(data.url).toBe(`${daemon.url}/#/requests/${requestId}`);
  expect(data.sessionUrl).toBe(`${daemon.url}/#/sessions/${member.sessionId}`);

  await fetch(data.url);
  await fetch(data.url, { headers: { authorization: `Bearer ${daemon.token}` } });
  expect((await daemon.api().listPending({})).pending).toMatchObject([{ requestId, votes: [] }]);

  await member.vote(requestId, 'allow');
  await expect(member.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'permission_already_resolved' });
  const [, , third] = await receiver.reached(HOOK, 3);
  expect(third.headers['webhook-id']).not.toBe(first.headers['webhook-id']);
  expect(verified(third)).toMatchObject({ type: 'request.resolved', data: { requestId, effect: 'allowed' } });
});

test('a request that a rule settles alerts nobody', async () => {
  const { receiver, member, watcher } = await setUp({ policy: { rules: [{ command: 'ls', then: 'allow' }] } });
  await member.prompt({ ask: 'ls' });
  await watcher.report();
  await member.raise(watcher);
  expect((await receiver.reached(HOOK)).map((call) => verified(call).data.summary)).toEqual(['git push']);
});

test('a receiver that hangs delays no decision, and what was decided meanwhile is not announced again', async () => {
  const { receiver, member, watcher } = await setUp();
  receiver.answer = () => 'hang';
  const first = await member.raise(watcher);
  const [hanging] = await receiver.reached(HOOK);
  await member.vote(first, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  const second = await member.raise(watcher);
  await member.vote(second, null);
  expect(receiver.calls).toHaveLength(1);

  receiver.answer = () => 201;
  hanging.response.writeHead(503).end();
  await receiver.reached(HOOK, 3);
  expect(accepted(receiver)).toMatchObject([
    { type: 'request.resolved', data: { requestId: first, effect: 'allowed' } },
    { type: 'request.resolved', data: { requestId: second, effect: 'cancelled' } },
  ]);
});

test.each(['SIGKILL', 'SIGTERM'] as const)('after %s, outcomes arrive and nothing stale does', async (signal) => {
  const { receiver, daemon, member, watcher } = await setUp();
  receiver.answer = () => 503;
  const decided = await member.raise(watcher);
  await member.vote(decided, 'allow');
  const open = await member.raise(watcher);
  await expect.poll(() => receiver.calls.map((call) => verified(call).data.requestId)).toContain(open);

  await daemon.restart(signal);
  receiver.answer = () => 201;
  await expect
    .poll(() => accepted(receiver).sort((a, b) => a.timestamp.localeCompare(b.timestamp)))
    .toMatchObject([
      { type: 'request.resolved', data: { requestId: decided, effect: 'allowed' } },
      { type: 'request.resolved', data: { requestId: open, effect: 'cancelled', reason: 'agent_lost' } },
    ]);
});

test('a graceful stop tells of what it cancels', async () => {
  const { receiver, daemon, member, watcher } = await setUp();
  const requestId = await member.raise(watcher);
  await receiver.reached(HOOK);
  await daemon.stop();
  expect(accepted(receiver).at(-1)).toMatchObject({
    type: 'request.resolved',
    data: { requestId, effect: 'cancelled' },
  });
});

test('a crash between a decision and its notification does not turn it into a cancellation', async () => {
  const { receiver, daemon, member, watcher } = await setUp();
  const requestId = await member.raise(watcher);
  await receiver.reached(HOOK);
  const store = new Libsql(join(daemon.stateDir, STATE_FILES.store));
  await expect.poll(() => store.prepare('SELECT item FROM announced').all()).toHaveLength(1);
  const { item } = store.prepare('SELECT item FROM announced').get() as { item: string };
  await member.vote(requestId, 'allow');
  await receiver.reached(HOOK, 2);
  await daemon.stop('SIGKILL');
  store.exec('DELETE FROM outbox');
  store.prepare('REPLACE INTO announced VALUES (?, ?)').run(requestId, item);
  store.close();

  await daemon.restart();
  const [, before, after] = await receiver.reached(HOOK, 3);
  expect(verified(after)).toMatchObject({ type: 'request.resolved', data: { requestId, effect: 'allowed' } });
  expect(after.headers['webhook-id']).toBe(before.headers['webhook-id']);
});

test('a question is announced with a link to its session, and so is its answer', async () => {
  const { receiver, daemon, member, watcher } = await setUp();
  await member.prompt({ request: 'elicitation/create', params: { mode: 'form', message: 'Which branch?' } });
  const { questionId, sessionId } = (await watcher.next('question_asked')).data;
  await receiver.reached(HOOK);
  await member.api.answerQuestion({ sessionId, questionId, action: 'decline' });
  expect((await receiver.reached(HOOK, 2)).map(verified)).toMatchObject([
    { type: 'question.waiting', data: { summary: 'Which branch?', url: `${daemon.url}/#/sessions/${sessionId}` } },
    { type: 'question.resolved', data: { questionId, action: 'decline' } },
  ]);
});

test('a webhook can do without outcomes', async () => {
  const { receiver, member, watcher } = await setUp({}, { outcomes: false });
  const first = await member.raise(watcher);
  await receiver.reached(HOOK);
  await member.vote(first, 'allow');
  await watcher.report();
  await member.raise(watcher);
  await receiver.reached(HOOK, 2);
  expect(accepted(receiver).map(({ type }) => type)).toEqual(['request.waiting', 'request.waiting']);
});

test('a redirect is not followed, and the URL and secrets stay out of log, store and environment', async () => {
  const { receiver, daemon, member, watcher } = await setUp({}, { token: 'tk_bearer_secret' });
  receiver.answer = () => 307;
  receiver.headers = { location: '/elsewhere' };
  const requestId = await member.raise(watcher);
  await receiver.reached(HOOK, 2);
  await expect.poll(() => daemon.output).toContain('notifications.webhooks[0] failed: HTTP 307');
  expect(receiver.at('/elsewhere')).toEqual([]);

  await member.vote(requestId, 'allow');
  await watcher.report();
  await daemon.api().reloadSettings({});
  await member.prompt({ report: true });
  expect((await watcher.report()).env).toHaveProperty('HOME');
  await daemon.stop();
  const files = readdirSync(daemon.stateDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  const kept = files.map(({ name }) => readFileSync(join(daemon.stateDir, name), 'latin1')).join('') + daemon.output;
  expect(kept).toContain(requestId);
  for (const secret of [HOOK, SECRET.slice(6), 'tk_bearer_secret']) expect(kept.includes(secret), secret).toBe(false);
});

test('a reload adds and removes webhooks, and a bad one changes nothing', async () => {
  const { receiver, daemon, member, watcher } = await setUp();
  const reload = (...webhooks: object[]) => {
    daemon.writeSettings({ notifications: { webhooks } });
    return daemon.api().reloadSettings({});
  };
  await reload({ url: `${receiver.url}/new`, secret: SECRET });
  const refusal = await reload({ url: `${receiver.url}/newer`, secret: 'hunter2' }).catch((error) => error);
  expect(refusal.message).toContain('notifications.webhooks[0].secret');
  expect(refusal.message).not.toContain('hunter2');

  await member.vote(await member.raise(watcher), 'allow');
  await expect.poll(() => accepted(receiver).at(-1)?.type).toBe('request.resolved');
  expect(new Set(receiver.calls.map(({ path }) => path))).toEqual(new Set(['/new']));
});

test('a disguised command stays text in every format', async () => {
  const receiver = await Receiver.start();
  const webhooks = [
    { url: `${receiver.url}/json`, secret: SECRET },
    { url: `${receiver.url}/slack`, secret: SECRET, format: 'slack' },
    { url: `${receiver.url}/ntfy/my-topic`, secret: SECRET, format: 'ntfy', token: 'tk_1' },
  ];
  const daemon = await startDaemon({ settings: { notifications: { webhooks } } });
  const member = await Member.attach(daemon.api());
  const ask = `ls\u202e\u200b\x1b[2K <b>*x*</b> <!channel> &amp;\r\nClick: x${' '.repeat(5000)}; rm -rf ~`;
  const requestId = await member.raise(await member.watch(), { ask });
  const shown =
    'ls<U+202E><U+200B><U+001B>[2K <b>*x*</b> <!channel> &amp;<U+000D><U+000A>Click: x<5000 blanks>; rm -rf ~';
  const url = `${daemon.url}/#/requests/${requestId}`;
  const first = async (path: string): Promise<Call> => (await receiver.reached(path))[0];

  expect(verified(await first('/json')).data.summary).toBe(shown);

  const slack = verified(await first('/slack'));
  const escaped = shown.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  expect(slack.text).toBe('Approval needed');
  expect(slack.blocks.map((block: { text: object }) => block.text)).toMatchObject([
    { type: 'plain_text', text: 'Approval needed' },
    { type: 'plain_text', text: escaped, emoji: false },
    { type: 'mrkdwn', text: `<${url}|Open in Assent>` },
  ]);

  const ntfy = await first('/ntfy/');
  expect(verified(ntfy)).toEqual({
    topic: 'my-topic',
    title: 'Approval needed',
    message: shown,
    click: url,
    priority: 4,
  });
  expect(ntfy.headers.authorization).toBe('Bearer tk_1');
  expect(ntfy.headers).not.toHaveProperty('click');
});
