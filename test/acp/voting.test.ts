import { describe, expect, test } from 'vitest';
import { type DaemonOptions, startDaemon } from '../support/daemon.ts';
import { ASK, OVER_NETWORK } from './client.ts';

const PUSH = { ask: 'git push' };
const QUESTION = {
  request: 'elicitation/create',
  params: { mode: 'form', message: 'Which branch?', requestedSchema: { type: 'object' } },
};

describe.each(Object.entries(OVER_NETWORK))('over %s', (_name, Client) => {
  async function setUp(options: DaemonOptions = {}, capabilities = {}) {
    const daemon = await startDaemon(options);
    const client = await new Client(daemon).initialize(capabilities);
    const sessionId = await client.newSession();
    async function join(token = daemon.token, offered = {}) {
      const other = await new Client({ url: daemon.url, token }).initialize(offered);
      await other.request('session/load', { sessionId });
      return other;
    }
    return { daemon, client, sessionId, join };
  }

  test('requests are numbered for each connection, and withdrawn from those who did not answer', async () => {
    const { daemon, client, sessionId, join } = await setUp();
    const other = await join();
    const turn = client.prompt(sessionId, { ...PUSH, times: 2 });
    const ask = await client.next(ASK);
    const { pending } = await daemon.api().listPending();
    expect(ask).toMatchObject({
      id: '_qwen_perm_1',
      params: { _meta: { qwen: { requestId: pending[0]?.requestId } } },
    });
    await client.choose(ask, 'allow');
    expect((await other.next('$/cancel_request')).params).toEqual({ requestId: '_qwen_perm_1' });

    const second = await client.next(ASK);
    expect(second.id).toBe('_qwen_perm_2');
    await other.send({ jsonrpc: '2.0', id: '_qwen_perm_1', error: { code: -32800, message: 'Cancelled' } });
    await other.request('_qwen/session/heartbeat', { sessionId });
    await client.choose(second, 'reject');
    await turn;
    expect(client.report.answers).toEqual(['allow', 'reject']);
    expect(client.all('$/cancel_request')).toEqual([]);
    expect(client.remarks).toBe('');
    expect(other.remarks).toMatch(/git push.*Allowed by client_/);
  });

  test.each([
    ['an error', { error: { code: -32000, message: 'user declined' } }],
    ['no outcome', { result: {} }],
    ['null', { result: null }],
    ['an option that was not offered', { result: { outcome: { outcome: 'selected', optionId: 'maybe' } } }],
    ['the sentinel', { result: { outcome: { outcome: 'selected', optionId: '__cancelled__' } } }],
  ])('an answer of %s cancels', async (_what, answer) => {
    const { client, sessionId } = await setUp();
    const turn = client.prompt(sessionId, PUSH);
    await client.send({ jsonrpc: '2.0', id: (await client.next(ASK)).id, ...answer });
    await turn;
    expect(client.report.answers).toEqual(['cancelled']);
  });

  test('an answer that can neither vote nor cancel can be given again', async () => {
    const { daemon, client, sessionId } = await setUp();
    const { clientId } = await client.request('_qwen/session/heartbeat', { sessionId });
    const turn = client.prompt(sessionId, PUSH);
    const ask = await client.next(ASK);
    await daemon.api().detach({ sessionId }, { clientId });
    await client.choose(ask, 'allow');
    await expect.poll(() => client.remarks).toContain('Your answer was not recorded');
    await client.request('session/resume', { sessionId });
    await client.choose(ask, 'reject');
    await turn;
    expect(client.report.answers).toEqual(['reject']);
  });

  test('a connection acts only in its own sessions, and only as its own client', async () => {
    const { daemon, client, sessionId } = await setUp();
    const turn = client.prompt(sessionId, PUSH);
    const { requestId } = (await client.next(ASK)).params._meta.qwen;
    const vote = (optionId: string) => ({ requestId, outcome: { outcome: 'selected', optionId } });
    const other = await new Client(daemon).initialize();
    for (const [method, params] of [
      ['session/permission', vote('allow')],
      ['session/permission', { sessionId, ...vote('allow') }],
      ['_qwen/session/detach', { sessionId }],
    ] as const) {
      await expect(other.request(method, params)).rejects.toMatchObject({ code: -32602 });
    }
    const { clientId } = await client.request('_qwen/session/heartbeat', { sessionId });
    expect((await other.request('session/resume', { sessionId, _meta: { clientId } })).clientId).not.toBe(clientId);
    await other.request('session/permission', vote('reject'));
    await turn;
    expect(client.report.answers).toEqual(['reject']);
    await expect(client.request('session/permission', vote('allow'))).rejects.toMatchObject({
      data: { code: 'permission_already_resolved', httpStatus: 404 },
    });
  });

  test('a voter is told whom the request waits for, and a refused one why', async () => {
    const policy = { permissionStrategy: 'consensus', selfApproval: false };
    const { daemon, client, sessionId, join } = await setUp({ policy });
    const ana = await join(await daemon.addPerson('ana'));
    const bo = await join(await daemon.addPerson('bo'), { session: { notices: {} } });
    const viewer = await join(await daemon.addPerson('vi', 'viewer'));
    const turn = client.prompt(sessionId, { ask: 'echo [a](b) \u202e' });
    await client.choose(await client.next(ASK), 'allow');
    await expect.poll(() => client.remarks).toContain('You sent the prompt, and only others can decide this.');
    await ana.choose(await ana.next(ASK), 'allow');
    await expect.poll(() => ana.remarks).toContain('Waiting for 1 more, from bo.');
    expect(ana.remarks).toContain('echo \\[a\\](b) \\<U+202E\\>');
    await bo.choose(await bo.next(ASK), 'allow');
    await turn;
    await expect.poll(() => bo.updates('notice')[0]?.title).toContain('Allowed by ana, bo');
    await viewer.next('turn_complete');
    expect(viewer.all(ASK)).toEqual([]);
  });

  test('the extra option makes a grant', async () => {
    const { daemon, client, sessionId } = await setUp();
    const turn = client.prompt(sessionId, { ...PUSH, times: 2 });
    const ask = await client.next(ASK);
    await client.choose(ask, ask.params.options.at(-1).optionId);
    await turn;
    expect(client.report.answers).toEqual(['allow', 'allow']);
    expect(client.all(ASK)).toHaveLength(1);
    expect((await daemon.api().listGrants()).grants).toHaveLength(1);
  });

  test('load replays history before its reply, and asks only what is still pending', async () => {
    const { client, sessionId, join } = await setUp();
    void client.prompt(sessionId, { stream: 5000 }, { ...PUSH, times: 2 });
    await client.choose(await client.next(ASK), 'allow');
    const open = await client.next(ASK);
    const late = await join();
    expect(late.said).toHaveLength(5000);
    expect(late.updates('user_message_chunk')).toHaveLength(1);
    expect((await late.next(ASK)).params).toEqual(open.params);
    expect(late.all(ASK)).toHaveLength(1);
  });

  test('resume replays nothing, and asks what is pending', async () => {
    const { daemon, client, sessionId } = await setUp();
    void client.prompt(sessionId, { say: 'before' }, PUSH);
    await client.next(ASK);
    const late = await new Client(daemon).initialize();
    await late.request('session/resume', { sessionId });
    await late.next(ASK);
    expect(late.all('session/update')).toEqual([]);
  });

  test('a question goes to the clients that offered to take one, and the first answer wins', async () => {
    const { client, sessionId, join } = await setUp();
    const offer = { elicitation: { form: {} } };
    const [quick, slow, broken] = [
      await join(undefined, offer),
      await join(undefined, offer),
      await join(undefined, offer),
    ];
    const turn = client.prompt(sessionId, QUESTION);
    await broken.send({ jsonrpc: '2.0', id: (await broken.next('elicitation/create')).id, error: { code: -32603 } });
    const { id, params } = await quick.next('elicitation/create');
    expect(params).toMatchObject({ ...QUESTION.params, sessionId });
    const answer = { action: 'accept', content: { branch: 'main' } };
    await quick.send({ jsonrpc: '2.0', id, result: answer });
    await turn;
    await slow.next('$/cancel_request');
    expect(client.report.reply.result).toEqual(answer);
    expect(client.all('elicitation/create')).toEqual([]);
    expect(client.remarks).toContain('The agent has a question');
  });

  test('`answers` reach the agent, and `_meta` does not', async () => {
    const { client, sessionId } = await setUp();
    const turn = client.prompt(sessionId, PUSH);
    await client.choose(await client.next(ASK), 'allow', { answers: { 0: 'main' }, _meta: { mode: 'yolo' } });
    await turn;
    expect(client.report.replies).toEqual([
      { outcome: { outcome: 'selected', optionId: 'allow' }, answers: { 0: 'main' } },
    ]);
  });

  test('an editor sees what others do, and its own prompt only in history', async () => {
    const { client, sessionId, join } = await setUp();
    const other = await join();
    await client.prompt(sessionId, { say: 'one' });
    await other.request('session/set_mode', { sessionId, modeId: 'plan' });
    await expect(other.prompt(sessionId, { fail: 'out of credit' })).rejects.toMatchObject({ code: -32603 });
    await expect.poll(() => client.remarks).toContain('out of credit');
    expect(client.updates('current_mode_update')).toMatchObject([{ currentModeId: 'plan' }]);
    expect(client.updates('user_message_chunk')).toMatchObject([{ content: { text: '[{"fail":"out of credit"}]' } }]);

    client.messages.length = 0;
    await client.request('session/load', { sessionId });
    expect(client.updates('user_message_chunk')).toHaveLength(2);
    expect((await client.request('_assent/sessionStatus', { sessionId })).clientCount).toBe(2);
  });

  test('a change of a config option reaches the other editors', async () => {
    const options = ['small', 'large'].map((value) => ({ value, name: value }));
    const model = { id: 'model', name: 'Model', type: 'select', currentValue: 'small', options };
    const results = {
      'session/new': { sessionId: 'only', configOptions: [model] },
      'session/set_config_option': { configOptions: [{ ...model, currentValue: 'large' }] },
    };
    const { client, sessionId, join } = await setUp({ quirks: { results } });
    const other = await join();
    const changed = { configOptions: [{ currentValue: 'large' }] };
    const input = { sessionId, configId: 'model', value: 'large' };
    expect(await client.request('session/set_config_option', input)).toMatchObject(changed);
    await expect.poll(() => other.updates('config_option_update')).toMatchObject([changed]);
  });

  test('a client is told when its MCP servers are left out', async () => {
    const client = await new Client(await startDaemon()).initialize();
    await client.request('session/new', { mcpServers: [{ name: 'x', command: 'true', args: [], env: [] }] });
    await expect.poll(() => client.remarks).toContain('Your MCP servers were left out');
  });

  test('`?join` attaches to the shared session, which closing only leaves', async () => {
    const daemon = await startDaemon();
    const { sessionId } = await daemon.api().createSession();
    const client = await new Client({ url: daemon.url, token: daemon.token, query: '?join' }).initialize();
    expect(await client.newSession()).toBe(sessionId);
    await client.request('session/close', { sessionId });
    expect(await daemon.api().sessionStatus({ sessionId })).toMatchObject({ closed: false, clientCount: 1 });
  });

  test.each([
    ['is off', {}],
    ['has no token', { token: null, flags: ['--no-auth', '--enable-session-shell'] }],
  ])('the shell is refused and not advertised when it %s', async (_why, options) => {
    const { daemon, client, sessionId } = await setUp(options);
    expect(client.initialized.agentCapabilities._meta.qwen.methods).not.toContain('_qwen/session/shell');
    for (const params of [{ sessionId, command: 'echo marker' }, { sessionId: 'unknown' }]) {
      await expect(client.request('_qwen/session/shell', params)).rejects.toMatchObject({
        code: -32600,
        data: { errorKind: 'session_shell_disabled' },
      });
    }
    expect(daemon.output).not.toContain('marker');
  });

  test('the shell needs a session that the connection is in', async () => {
    const { daemon, client, sessionId } = await setUp({ flags: ['--enable-session-shell'] });
    expect(client.initialized.agentCapabilities._meta.qwen.methods).toContain('_qwen/session/shell');
    const outsider = await new Client(daemon).initialize();
    for (const [where, code, errorKind] of [
      [undefined, -32600, 'client_id_required'],
      ['unknown', -32602, 'session_not_found'],
      [sessionId, -32602, 'invalid_client_id'],
    ]) {
      const refused = outsider.request('_qwen/session/shell', { sessionId: where, command: 'true' });
      await expect(refused).rejects.toMatchObject({ code, data: { errorKind } });
    }
  });
});
