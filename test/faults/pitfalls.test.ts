// Ways in which shared sessions and remote approval commonly go wrong. Those of processes, readers and retries have files of their own.

import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { OPERATIONS } from '../../src/protocol/operations/index.ts';
import { ASK, SocketClient, StdioClient } from '../acp/client.ts';
import { startDaemon, type TestDaemon, TOKEN } from '../support/daemon.ts';
import { agentText, Member } from '../support/member.ts';
import { expectToApprove, LONG, linesOf, rawStream, sized, startSession, storedEvents, wholeAudit } from './support.ts';

async function editorIn(daemon: TestDaemon, sessionId: string): Promise<StdioClient> {
  const editor = await new StdioClient(daemon, [], { ASSENT_TOKEN: daemon.token }).initialize();
  await editor.request('session/load', { sessionId, cwd: daemon.workspace, mcpServers: [] });
  return editor;
}

const peopleIn = (daemon: TestDaemon, ...names: string[]) =>
  Promise.all(names.map(async (name) => Member.attach(daemon.api(await daemon.addPerson(name)))));

test('a late client sees the request with all its options, although everyone had left', async () => {
  const { daemon, owner, watcher, sessionId } = await startSession();
  watcher.close();
  await owner.prompt({ sleep: 200 }, { ask: 'git push' });
  await owner.api.detach({ sessionId }, owner.as);
  await expect.poll(() => owner.api.deepHealth()).toMatchObject({ connectedClients: 0, pendingPermissions: 1 });

  const late = await Member.attach(daemon.api());
  const events = await late.watch();
  const { requestId, options } = (await events.next('permission_request')).data;
  expect(options.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['allow_once', 'reject_once']));
  await late.vote(requestId, 'allow');
  expect((await events.report()).answers).toEqual(['allow']);
});

test('clients never disagree about an answer', LONG, async () => {
  const { daemon, owner, watcher, sessionId } = await startSession();
  const editor = await editorIn(daemon, sessionId);
  const winners = new Set();
  for (let round = 0; round < sized(40, 200); round++) {
    const requestId = await owner.raise(watcher);
    const ask = await editor.next(ASK);
    const link = new AbortController();
    const outcome = { outcome: 'selected', optionId: 'allow' } as const;
    const allow = () => owner.api.vote({ sessionId, requestId, outcome }, { ...owner.as, signal: link.signal });
    // The two leave within a few milliseconds of each other, and now and then one is well ahead.
    const lead = [0, 1, -1, 2, -2, 100, -100][round % 7];
    const [told] = await Promise.all([
      sleep(Math.max(0, lead))
        .then(allow)
        .catch((error) => error),
      sleep(Math.max(0, -lead)).then(() => editor.choose(ask, 'reject')),
      round % 4 === 3 && sleep(2).then(() => link.abort()),
    ]);

    const { data } = await watcher.next('permission_resolved');
    const winner = data.outcome.optionId;
    winners.add(winner);
    expect((await watcher.report()).answers).toEqual([winner]);
    expect(data.decidedBy === owner.publicClientId).toBe(winner === 'allow');
    const expected =
      winner === 'allow'
        ? { kind: 'resolved' }
        : { code: 'permission_already_resolved', details: { outcome: data.outcome } };
    if (told.name !== 'AbortError') expect(told).toMatchObject(expected);
    const heard = () => editor.all('permission_resolved').find(({ params }) => params.data.requestId === requestId);
    await expect.poll(() => heard()?.params.data).toEqual(data);
  }
  expect(winners).toEqual(new Set(['allow', 'reject']));
});

test('no dead prompt stays clickable', async () => {
  const { daemon, owner, watcher, sessionId } = await startSession();
  const editor = await editorIn(daemon, sessionId);
  const requestId = await owner.raise(watcher);
  const ask = await editor.next(ASK);
  await owner.api.cancelTurn({ sessionId });
  expect((await watcher.report()).answers).toEqual(['cancelled']);
  expect((await editor.next('$/cancel_request')).params.requestId).toBe(ask.id);
  const late = { code: 'permission_already_resolved', details: { outcome: { outcome: 'cancelled' } } };
  await expect(owner.vote(requestId, 'allow')).rejects.toMatchObject(late);
  await expectToApprove(owner);
});

test('one timeout need not fit everybody: a request ends at its deadline, or outlives the idle limit', async () => {
  const { daemon, owner, watcher, sessionId } = await startSession({ policy: { timeoutMs: 2000 } });
  await owner.prompt({ ask: 'git push' });
  const { issuedAt, deadline } = (await watcher.next('permission_request')).data;
  expect(deadline).toBe(issuedAt + 2000);
  expect((await watcher.next('permission_resolved')).data.reason).toBe('timeout');
  expect((await watcher.report()).answers).toEqual(['cancelled']);
  watcher.close();

  const patient = await daemon.restart('SIGTERM', {
    settings: { policy: { timeoutMs: 0 }, sessions: { idleTimeoutMs: 300 } },
  });
  const api = patient.api();
  await api.prompt({ sessionId, prompt: [{ type: 'text', text: '[{"ask":"git push"}]' }] });
  await expect.poll(async () => (await api.listPending()).pending).toMatchObject([{ deadline: null }]);
  await Member.attach(api, { sessionScope: 'thread' });
  // The idle limit has passed once this unused session has been put to rest.
  await expect.poll(() => api.deepHealth()).toMatchObject({ sessions: 1, pendingPermissions: 1 });
  expect(await wholeAudit(api, { type: 'decision' })).toMatchObject([{ outcome: 'cancelled' }]);
});

test('anybody can tell who approved: a rule, a person, a quorum, the timeout or a cancel', async () => {
  const rules = [
    { command: 'ls', then: 'allow' },
    { command: 'git push', then: 'consensus', quorum: 2 },
  ];
  const { daemon, owner, watcher } = await startSession({ policy: { rules, timeoutMs: 100 } });
  const [ana, bo] = await peopleIn(daemon, 'ana', 'bo');
  const touch = join(daemon.workspace, 'marker');
  await owner.raise(watcher, { ask: 'make late' });
  await watcher.report();
  daemon.writeSettings({ policy: { rules } });
  await owner.api.reloadSettings();
  await owner.prompt({ ask: 'ls' });
  await ana.vote(await owner.raise(watcher, { ask: 'make' }), 'allow');
  await bo.vote(await owner.raise(watcher, { ask: 'make clean' }), null);
  const requestId = await owner.raise(watcher, { touch });
  await ana.vote(requestId, 'allow');
  bo.vote(requestId, 'allow').catch(() => {});
  await expect.poll(() => linesOf(touch), { interval: 1 }).toHaveLength(1);

  const api = (await daemon.restart('SIGKILL')).api();
  const commands = (await wholeAudit(api, { type: 'request' })).map(({ toolCall }) => toolCall.rawInput.command);
  expect(commands).toEqual(['make late', 'ls', 'make', 'make clean', 'git push']);
  expect(await wholeAudit(api, { type: 'decision' })).toMatchObject([
    { outcome: 'cancelled', reason: 'timeout' },
    { outcome: 'allowed', rule: expect.stringContaining('ls'), votes: [] },
    { outcome: 'allowed', person: 'ana', votes: [{ person: 'ana' }] },
    { outcome: 'cancelled', person: 'bo' },
    { outcome: 'allowed', votes: [{ person: 'ana' }, { person: 'bo' }] },
  ]);
});

test('a second client hears everything: two prompt at once, and a fourth joins during the turn', async () => {
  const { daemon, owner, watcher, sessionId } = await startSession();
  const editor = await editorIn(daemon, sessionId);
  const [ana] = await peopleIn(daemon, 'ana');
  const anaEvents = await ana.watch();
  const script = [{ stream: 30 }, { ask: 'ls' }, { stream: 30 }];
  await Promise.all([owner.prompt(...script), ana.prompt(...script)]);
  const first = await watcher.next('permission_request');
  const late = await new SocketClient(daemon).initialize();
  await late.request('session/load', { sessionId, mcpServers: [] });
  await ana.vote(first.data.requestId, 'allow');
  await ana.vote((await watcher.next('permission_request')).data.requestId, 'allow');
  for (const client of [watcher, watcher, anaEvents, anaEvents]) await client.next('turn_complete');

  const transcript = watcher.events.flatMap((event) => agentText(event) ?? []);
  const oneTurn = Array.from({ length: 61 }, (_, index) => (index === 30 ? Number.NaN : index % 31));
  expect(transcript.map((text) => Number.parseInt(text, 10))).toEqual([...oneTurn, ...oneTurn]);
  expect(anaEvents.events).toEqual(watcher.events);
  for (const client of [editor, late]) await expect.poll(() => client.said).toEqual(transcript);
  const prompts = watcher.events.filter(({ data }) => data.update?.sessionUpdate === 'user_message_chunk');
  expect(prompts.map(({ person }) => person).sort()).toEqual(['ana', 'owner']);
});

test.each([true, false])(
  'the session comes back after a crash in mid-vote (the agent can load: %s)',
  async (loadSession) => {
    const quirks = { results: { initialize: { protocolVersion: 1, agentCapabilities: { loadSession } } } };
    const { daemon, owner, watcher, sessionId } = await startSession({
      quirks,
      policy: { permissionStrategy: 'consensus' },
    });
    const [ana, bo] = await peopleIn(daemon, 'ana', 'bo');
    const old = await owner.raise(watcher);
    await ana.vote(old, 'allow');
    await watcher.next('permission_partial_vote');

    const api = (await daemon.restart('SIGKILL')).api();
    expect((await watcher.next('turn_error')).data.code).toBe('agent_lost');
    expect(await api.createSession()).toMatchObject({ sessionId });
    expect(await storedEvents(api, sessionId)).toEqual(watcher.events.filter(({ id }) => id));
    await expect(bo.vote(old, 'allow')).rejects.toMatchObject({ status: 404 });
    expect(await bo.vote(await owner.raise(watcher), 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
    expect(watcher.events.some(({ data }) => data.code === 'agent_memory_lost')).toBe(!loadSession);
  },
);

test('no web page can run commands', async () => {
  const daemon = await startDaemon();
  const { sessionId, api, as } = await Member.attach(daemon.api());
  const command = 'touch marker';
  const others = ['GET /metrics', 'GET /openapi.json', 'GET /health?deep=1', 'GET /acp', 'POST /acp', 'DELETE /acp'];
  for (const route of [
    ...Object.values(OPERATIONS).flatMap(({ route, aliases = [] }) => [route, ...aliases]),
    ...others,
  ]) {
    const [method, path] = route.replace(/:\w+/g, sessionId).split(' ');
    const body = method === 'POST' ? JSON.stringify({ command }) : undefined;
    const fromPage = { origin: 'https://page.invalid', 'content-type': 'text/plain' };
    for (const [headers, status] of [
      [{}, 401],
      [fromPage, 403],
    ] as const) {
      const response = await fetch(daemon.url + path, { method, headers, body });
      expect([route, response.status, response.headers.get('access-control-allow-origin')]).toEqual([
        route,
        status,
        null,
      ]);
    }
  }
  await expect(api.runShell({ sessionId, command }, as)).rejects.toMatchObject({ code: 'session_shell_disabled' });
  expect(existsSync(join(daemon.workspace, 'marker'))).toBe(false);
});

test('DNS rebinding is refused on every transport, although Host and Origin match', async () => {
  const daemon = await startDaemon({ flags: ['--public-url', 'http://assent.example'] });
  const { sessionId } = await Member.attach(daemon.api());
  const naming = (host: string) => ({ host, origin: `http://${host}` });
  const socket = (host: string) => new SocketClient({ ...daemon, headers: naming(host) }).initialize();
  expect((await rawStream(daemon, sessionId, naming('rebind.invalid'))).statusCode).toBe(403);
  const call = get(`${daemon.url}/sessions`, {
    headers: { ...naming('rebind.invalid'), authorization: `Bearer ${TOKEN}` },
  });
  expect(await json((await once(call, 'response'))[0])).toMatchObject({ code: 'host_forbidden' });
  await expect(socket('rebind.invalid')).rejects.toThrow('403');
  expect((await rawStream(daemon, sessionId, naming('assent.example'))).statusCode).toBe(200);
  await socket('assent.example');
});

test('the token does not reach the agent, which cannot approve itself from loopback', async () => {
  const options = { policy: { permissionStrategy: 'local-only' }, flags: ['--token', TOKEN] };
  const { daemon, owner, watcher } = await startSession(options);
  await owner.prompt({ report: true });
  const { pid } = await watcher.report();
  for (const file of [`${pid}/environ`, `${pid}/cmdline`, `${daemon.child.pid}/cmdline`]) {
    expect(readFileSync(`/proc/${file}`, 'utf8')).not.toContain(TOKEN);
  }
  const vote = { requestId: await owner.raise(watcher), outcome: { outcome: 'selected', optionId: 'allow' } } as const;
  await expect(daemon.api('').vote(vote)).rejects.toMatchObject({ code: 'unauthorized' });
  expect((await owner.api.listPending()).pending).toMatchObject([{ votes: [] }]);
});

test.each([false, true])('with two approvers wanted, the first click does not win (veto: %s)', async (veto) => {
  const policy = { permissionStrategy: 'consensus', consensusQuorum: 2, selfApproval: false, veto };
  const { daemon, owner, watcher, sessionId } = await startSession({ policy });
  const [ana] = await peopleIn(daemon, 'ana');
  const offline = await daemon.addPerson('bo');
  const phone = await daemon.api((await owner.api.invite({ name: 'ana' })).code).pair();
  const viewer = await Member.attach(daemon.api(await daemon.addPerson('vic', 'viewer')));
  const requestId = await owner.raise(watcher);

  for (const device of [ana, await Member.attach(daemon.api(phone.token))]) {
    expect(await device.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  }
  await expect(owner.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'permission_forbidden' });
  for (const attempt of [
    () => viewer.vote(requestId, 'allow'),
    () => viewer.vote(requestId, null),
    () => viewer.api.setMode({ sessionId, mode: 'yolo' }),
  ]) {
    await expect(attempt()).rejects.toMatchObject({ code: 'role_forbidden' });
  }
  const choice = veto ? 'reject' : 'allow';
  await (await Member.attach(daemon.api(offline))).vote(requestId, choice);
  expect((await watcher.report()).answers).toEqual([choice]);
});
