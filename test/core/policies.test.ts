import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { raw } from '../support/http.ts';
import { Member } from '../support/member.ts';
import { audit, CONSENSUS, forbidden, refused, say, scene } from './scene.ts';

const ALLOW = { outcome: { outcome: 'selected', optionId: 'allow' } } as const;

test('first-responder: of two votes at once one decides, and the other learns the outcome', async () => {
  const { me, watcher } = await scene();
  const other = await me.join();
  for (let round = 0; round < 5; round++) {
    const requestId = await me.raise(watcher);
    const results = await Promise.allSettled([me.vote(requestId, 'allow'), other.vote(requestId, 'reject')]);
    const [winner, optionId] = results[0].status === 'fulfilled' ? [me, 'allow'] : [other, 'reject'];
    expect(results.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { status: 404, code: 'permission_already_resolved', details: { outcome: { optionId } } } },
    ]);
    expect((await watcher.next('permission_resolved')).data).toMatchObject({ decidedBy: winner.publicClientId });
    expect((await watcher.report()).answers).toEqual([optionId]);
  }
});

test('designated: only the prompter decides, and its public id cannot be borrowed', async () => {
  const { api, me, watcher, sessionId } = await scene({ policy: { permissionStrategy: 'designated' } });
  const other = await me.join();
  const requestId = await me.raise(watcher);
  await forbidden(other.vote(requestId, 'allow'));
  expect((await watcher.next('permission_forbidden')).data.clientId).toBe(other.publicClientId);
  await forbidden(api.vote({ requestId, ...ALLOW }));
  for (const clientId of [me.publicClientId, `${me.publicClientId}.`, `${me.publicClientId}.guess`]) {
    await refused(api.vote({ requestId, ...ALLOW }, { clientId }), 'invalid_client_id');
    expect((await api.resumeSession({ sessionId }, { clientId })).publicClientId).not.toBe(me.publicClientId);
  }
  await me.vote(requestId, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
});

test('designated: after an anonymous prompt nobody decides', async () => {
  const { api, sessionId, watcher } = await scene({ policy: { permissionStrategy: 'designated' } });
  await api.prompt({ sessionId, prompt: [{ type: 'text', text: '[{"ask":"ls"}]' }] });
  expect((await watcher.report()).answers).toEqual(['cancelled']);
  expect((await watcher.next('permission_resolved')).data.reason).toBe('no_quorum');
});

test('consensus: a repeat counts once, latecomers are refused, and a split ends when someone changes sides', async () => {
  const { daemon, api, me, watcher } = await scene({ policy: CONSENSUS });
  const other = await me.join();
  const requestId = await me.raise(watcher);
  await forbidden((await me.join()).vote(requestId, 'allow'));
  await forbidden(api.vote({ requestId, ...ALLOW }));
  await me.vote(requestId, 'allow');
  expect(await me.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  await other.vote(requestId, 'reject');
  await expect.poll(() => daemon.output).toContain('unanimity');
  expect((await api.listPending()).pending).toMatchObject([{ quorum: 2, optionTallies: { allow: 1, reject: 1 } }]);
  await me.vote(requestId, 'reject');
  expect((await watcher.report()).answers).toEqual(['reject']);
});

test('consensus: a quorum that cannot be met cancels at once and says what was missing', async () => {
  const { me, watcher } = await scene({ policy: { ...CONSENSUS, consensusQuorum: 2 } });
  await me.prompt({ ask: 'ls' });
  expect((await watcher.report()).answers).toEqual(['cancelled']);
  expect(watcher.events.filter(({ type }) => type.startsWith('permission_'))).toMatchObject([
    { data: { reason: 'no_quorum', toolCall: { title: 'ls' }, message: expect.stringContaining('needs 2 votes') } },
  ]);
});

test('local-only: a vote that came through a proxy is refused and audited', async () => {
  const flags = ['--public-url', 'https://assent.example'];
  const { daemon, api, me, watcher } = await scene({ policy: { permissionStrategy: 'local-only' }, flags });
  const requestId = await me.raise(watcher);
  const signs = { forwarded: 'for=127.0.0.1', 'x-forwarded-for': '::1', 'x-real-ip': '::1', host: 'assent.example' };
  for (const [name, value] of Object.entries(signs)) {
    const reply = await raw(daemon, `POST /permission/${requestId}`, { body: ALLOW, headers: { [name]: value } });
    expect(reply).toMatchObject({ status: 403, body: { reason: 'remote_not_allowed' } });
  }
  expect(await audit(api, { type: 'refusal', requestId })).toHaveLength(4);
  expect(await api.vote({ requestId, ...ALLOW })).toMatchObject({ kind: 'resolved' });
});

test('checks run in order: session, request, client, sentinel, option, policy', async () => {
  const { daemon, api, me, watcher, sessionId } = await scene({ policy: { permissionStrategy: 'designated' } });
  const elsewhere = await Member.attach(api, { sessionScope: 'thread' });
  const other = (await me.join()).as.clientId;
  const requestId = await me.raise(watcher);
  const route = `/session/${sessionId}/permission/${requestId}`;
  for (const [path, clientId, optionId, status, code] of [
    [`/session/none/permission/${requestId}`, 'stranger', '__cancelled__', 404, 'session_not_found'],
    [`/session/${elsewhere.sessionId}/permission/${requestId}`, 'stranger', '__cancelled__', 404, 'unknown_request'],
    [`/session/${sessionId}/permission/none`, 'stranger', '__cancelled__', 404, 'unknown_request'],
    ['/permission/none', 'stranger', '__cancelled__', 404, 'unknown_request'],
    [route, 'stranger', '__cancelled__', 400, 'invalid_client_id'],
    [route, elsewhere.as.clientId, 'allow', 400, 'invalid_client_id'],
    [route, other, '__cancelled__', 400, 'invalid_option_id'],
    [route, other, 'maybe', 400, 'invalid_option_id'],
    [route, other, 'allow', 403, 'permission_forbidden'],
    [route, me.as.clientId, 'allow', 200, undefined],
    [route, 'stranger', 'allow', 400, 'invalid_client_id'],
    [route, other, 'reject', 404, 'permission_already_resolved'],
  ]) {
    const body = { outcome: { outcome: 'selected', optionId } };
    const reply = await raw(daemon, `POST ${path}`, { body, headers: { 'x-qwen-client-id': clientId } });
    expect([path, reply.status, reply.body.code]).toEqual([path, status, code]);
  }
});

test('an unanswered request is cancelled at its deadline', async () => {
  const { me, watcher, marker } = await scene({ flags: ['--permission-response-timeout-ms', '50'] });
  await me.prompt({ ask: 'ls', touch: marker });
  const { requestId, issuedAt, deadline } = (await watcher.next('permission_request')).data;
  expect(deadline).toBe(issuedAt + 50);
  expect((await watcher.report()).replies[0]._meta).toEqual({ 'qwen.daemon.permissionCancelReason': 'timeout' });
  await refused(me.vote(requestId, 'allow'), 'permission_already_resolved', { outcome: { outcome: 'cancelled' } });
  expect(existsSync(marker)).toBe(false);
});

test('a request with the sentinel, repeated options or none gets an error and reaches nobody', async () => {
  const { me, watcher } = await scene();
  for (const ids of [['__cancelled__'], ['same', 'same'], []]) {
    await me.prompt({ ask: 'ls', options: ids.map((optionId) => ({ optionId })) });
    expect((await watcher.report()).answers).toEqual(['error']);
  }
  expect(watcher.events.filter(({ type }) => type.startsWith('permission_'))).toEqual([]);
});

test('repeated refusals are counted instead of recorded', async () => {
  const { daemon, api, me, watcher } = await scene({ policy: { permissionStrategy: 'designated' } });
  const requestId = await me.raise(watcher);
  await Promise.all(Array.from({ length: 50 }, () => forbidden(api.vote({ requestId, ...ALLOW }))));
  await daemon.restart('SIGTERM');
  const refusals = await audit(api, { type: 'refusal' });
  expect(refusals).toHaveLength(21);
  expect(refusals.at(-1)).toMatchObject({ reason: 'repeated', count: 30 });
  await say(me, 'still here');
});
