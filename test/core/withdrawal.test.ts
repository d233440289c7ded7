import { expect, test } from 'vitest';
import { agentText } from '../support/member.ts';
import { agentReport, refused, say, scene, team } from './scene.ts';

const options = [{ optionId: 'allow', kind: 'allow_once' }];
const message = (fields: object) => ({ raw: JSON.stringify({ jsonrpc: '2.0', ...fields }) });

/** A scene whose agent can send requests by hand, and go on without waiting for their answers. */
async function byHand() {
  const base = await scene();
  const [{ sessionId }] = (await agentReport(base.me, base.watcher)).paramsOf('session/prompt');
  const params = { sessionId, toolCall: { title: 'ls' }, options };
  return { ...base, ask: (id: string) => message({ id, method: 'session/request_permission', params }) };
}

test.each([
  ['withdraws it', [message({ method: '$/cancel_request', params: { requestId: 'a' } }), { hang: true }]],
  ['ends its turn', []],
])('a request is cancelled when the agent %s', async (_, steps) => {
  const { me, watcher, ask } = await byHand();
  await me.prompt(ask('a'), ...steps);
  const { requestId, reason } = (await watcher.next('permission_resolved')).data;
  expect(reason).toBe('agent_cancelled');
  await refused(me.vote(requestId, 'allow'), 'permission_already_resolved');
});

test('an agent that gives two open requests one id is stopped', async () => {
  const { api, me, watcher, ask } = await byHand();
  await me.prompt(ask('a'), ask('a'), { hang: true });
  expect((await watcher.next('turn_error')).data.code).toBe('agent_bad_output');
  expect((await api.listPending()).pending).toEqual([]);
});

test('past 64 open requests, further ones are cancelled at once', async () => {
  const { api, me, watcher, ask } = await byHand();
  await me.prompt(...Array.from({ length: 65 }, (_, index) => ask(`r${index}`)), { hang: true });
  expect((await watcher.next('permission_resolved')).data.message).toContain('already waiting');
  expect((await api.listPending()).pending).toHaveLength(64);
});

test('the prompts that a revoked person had queued do not run', async () => {
  const { api, me, rae, watcher } = await team();
  const requestId = await me.raise(watcher);
  await say(rae, 'hers');
  await say(me, 'mine');
  await api.revokePerson({ name: 'rae' });
  await me.vote(requestId, 'reject');
  await expect.poll(() => watcher.events.map(agentText)).toContain('mine');
  expect(watcher.events.map(agentText)).not.toContain('hers');
  expect((await watcher.next('turn_error')).person).toBe('rae');
});
