import { expect, test } from 'vitest';
import { agentText, Member } from '../support/member.ts';
import { agentReport, audit, isRunning, refused, say, scene } from './scene.ts';

test('prompts run one at a time, a full queue refuses, and a cancel spares those that wait', async () => {
  const { api, me, watcher, sessionId } = await scene({ flags: ['--max-pending-prompts-per-session', '3'] });
  const other = await me.join();
  const requestId = await me.raise(watcher);
  await say(other, 'second');
  await say(me, 'third');
  await refused(say(me, 'fourth'), 'prompt_queue_full', { limit: 3 });
  await api.cancelTurn({ sessionId }, other.as);
  await refused(me.vote(requestId, 'allow'), 'permission_already_resolved');

  for (const stopReason of ['cancelled', 'end_turn', 'end_turn']) {
    expect((await watcher.next('turn_complete')).data.stopReason).toBe(stopReason);
  }
  expect(watcher.events.filter(agentText).map((event) => [agentText(event), event.originatorClientId])).toEqual([
    [expect.stringContaining('"answers":["cancelled"]'), me.publicClientId],
    ['second', other.publicClientId],
    ['third', me.publicClientId],
  ]);
});

test('a failed turn says why, closes its tool calls, and the next one runs', async () => {
  const { me, watcher } = await scene();
  await me.prompt({ update: { sessionUpdate: 'tool_call', toolCallId: 't', kind: 'read' } }, { fail: 'out of quota' });
  const { data } = await watcher.next('turn_error');
  expect(data).toMatchObject({ code: 'agent_error', message: expect.stringContaining('out of quota') });
  expect(watcher.events.at(-2).data).toMatchObject({ update: { toolCallId: 't', status: 'failed' } });
  await say(me, 'again');
  await watcher.next('turn_complete');
});

test('a silent agent is flagged; if it ignores the cancel it is replaced, once other turns are over', async () => {
  const { api, me, watcher, sessionId } = await scene({ settings: { agent: { cancelGraceMs: 50, quietAfterMs: 50 } } });
  const bystander = await Member.attach(api, { sessionScope: 'thread' });
  const theirs = await bystander.watch();
  const requestId = await bystander.raise(theirs);
  await me.prompt({ report: true }, { hang: true });
  await expect.poll(() => watcher.events.some(agentText)).toBe(true);
  expect((await watcher.next('notice')).data.code).toBe('agent_quiet');
  await api.cancelTurn({ sessionId });
  const { pid } = await watcher.report();

  expect((await agentReport(me, watcher)).pid).not.toBe(pid);
  await bystander.vote(requestId, 'allow');
  expect((await theirs.report()).answers).toEqual(['allow']);
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test('modes and models change for everyone, and are put back after the agent restarts', async () => {
  const { api, me, watcher, sessionId } = await scene();
  await refused(api.setMode({ sessionId, mode: 'turbo' }), 'invalid_approval_mode');
  expect(await api.setMode({ sessionId, mode: 'plan' }, me.as)).toMatchObject({ previous: 'default' });
  await api.setModel({ sessionId, modelId: 'large' });
  expect((await watcher.next('approval_mode_changed')).originatorClientId).toBe(me.publicClientId);
  expect((await watcher.next('model_switched')).data.modelId).toBe('large');
  expect(await audit(api, { type: 'mode_changed' })).toMatchObject([{ client: me.publicClientId, next: 'plan' }]);

  await me.prompt({ exit: 1 });
  await watcher.next('turn_error');
  const { paramsOf } = await agentReport(me, watcher);
  expect([...paramsOf('session/set_mode'), ...paramsOf('session/set_model')]).toMatchObject([
    { modeId: 'plan' },
    { modelId: 'large' },
  ]);
});

test('a model that the agent refuses changes nothing', async () => {
  const errors = { 'session/set_model': { code: -32602, message: 'no such model' } };
  const { api, watcher, sessionId } = await scene({ quirks: { errors } });
  await refused(api.setModel({ sessionId, modelId: 'huge' }), 'agent_error');
  expect((await watcher.next('model_switch_failed')).data.error).toContain('no such model');
  expect((await api.sessionStatus({ sessionId })).model).toBe('small');
});

test('a request shows what earlier updates said, and only a change that was never asked is marked', async () => {
  const { api, me, watcher } = await scene();
  const content = [{ type: 'diff', path: '/a', newText: 'b' }];
  const begin = (toolCallId: string, kind: string) => ({
    update: { sessionUpdate: 'tool_call', toolCallId, kind, content },
  });
  const end = (toolCallId: string) => ({
    update: { sessionUpdate: 'tool_call_update', toolCallId, status: 'completed' },
  });
  const ask = { ask: 'edit', toolCall: { toolCallId: 'reused', kind: 'edit', content: [] } };
  await me.prompt(begin('reused', 'edit'), ask, end('reused'), begin('read', 'read'), end('read'));
  const { requestId, toolCall } = (await watcher.next('permission_request')).data;
  expect(toolCall.content).toEqual(content);
  await me.vote(requestId, 'allow');
  await watcher.next('turn_complete');
  expect(await audit(api, { type: 'unasked' })).toEqual([]);

  await me.prompt(begin('reused', 'execute'), end('reused'));
  expect((await watcher.next('tool_call_unasked')).data.toolCall.kind).toBe('execute');
  expect(await audit(api, { type: 'unasked' })).toHaveLength(1);
});

test('the first answer to a question reaches the agent, and a cancel ends an open one', async () => {
  const { api, me, watcher, sessionId } = await scene();
  const question = { request: 'elicitation/create', params: { message: 'Which?' } };
  await me.prompt(question);
  const { questionId } = (await watcher.next('question_asked')).data;
  expect((await api.listPending()).questions).toMatchObject([{ questionId, request: { message: 'Which?' } }]);
  await api.answerQuestion({ sessionId, questionId, action: 'accept', content: { pick: 'a' } });
  await refused(api.answerQuestion({ sessionId, questionId, action: 'decline' }), 'unknown_question');
  expect((await watcher.report()).reply.result).toEqual({ action: 'accept', content: { pick: 'a' } });

  await me.prompt(question);
  await watcher.next('question_asked');
  await api.cancelTurn({ sessionId });
  expect((await watcher.report()).reply.result).toEqual({ action: 'cancel' });
  expect((await api.listPending()).questions).toEqual([]);
});
