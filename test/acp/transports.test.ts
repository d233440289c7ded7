import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { MAX_REQUESTS_IN_FLIGHT, MAX_UNSENT_BYTES, MAX_WAITING_MESSAGES } from '../../src/acp/limits.ts';
import { MAX_BODY_BYTES } from '../../src/protocol/limits.ts';
import { startDaemon } from '../support/daemon.ts';
import { ASK, HttpClient, SocketClient } from './client.ts';

const MALFORMED: [text: string, code: number][] = [
  ['{"jsonrpc":', -32700],
  ['null', -32600],
  ['[{"jsonrpc":"2.0","id":1,"method":"session/list"}]', -32600],
  ['{"id":1,"method":"session/list"}', -32600],
  ['{"jsonrpc":"2.0","id":{},"method":"session/list"}', -32600],
  ['{"jsonrpc":"2.0","id":"lonely"}', -32600],
];

test.each([HttpClient, SocketClient])('a wrong call gets its JSON-RPC error (%#)', async (Client) => {
  const daemon = await startDaemon();
  await expect(new Client(daemon).request('session/list')).rejects.toMatchObject({ code: -32600 });
  const client = await new Client(daemon).initialize();
  const sessionId = await client.newSession();
  for (const [method, params, code] of [
    ['fs/read_text_file', {}, -32601],
    ['constructor', {}, -32601],
    ['session/list', [], -32602],
    ['session/load', {}, -32602],
    ['session/load', { sessionId: 'unknown' }, -32602],
    ['session/prompt', { sessionId, prompt: [] }, -32602],
    ['session/new', { cwd: '/' }, -32602],
  ] as const) {
    await expect(client.request(method, params), method).rejects.toMatchObject({ code });
  }
  await client.send({ jsonrpc: '2.0', id: '_qwen_perm_9', result: {} });
  expect((await client.request('session/list', { cursor: null })).sessions).toMatchObject([{ sessionId }]);
});

test.each([HttpClient, SocketClient])('a client that asks and does not read is dropped (%#)', async (Client) => {
  const daemon = await startDaemon();
  const [greedy, bystander] = [await new Client(daemon).initialize(), await new Client(daemon).initialize()];
  const sessionId = await bystander.newSession();
  await greedy.request('session/resume', { sessionId });
  const clientCount = async () => (await daemon.api().sessionStatus({ sessionId })).clientCount;
  await greedy.stopReading();
  // A reply repeats its request's id.
  const id = 'x'.repeat(MAX_BODY_BYTES / 2);
  for (let sent = 0; sent < 2 * MAX_UNSENT_BYTES && (await clientCount()) === 2; sent += id.length) {
    await greedy.send({ jsonrpc: '2.0', id, method: '_qwen/health' });
  }
  await expect.poll(clientCount).toBe(1);
  expect(await bystander.prompt(sessionId, { say: 'hello' })).toEqual({ stopReason: 'end_turn' });
});

test.each(['SIGTERM', 'SIGKILL'] as const)('connections leave no voters behind after a %s', async (signal) => {
  const daemon = await startDaemon();
  const { sessionId, publicClientId } = await daemon.api().createSession();
  for (const Client of [HttpClient, SocketClient]) {
    await (await new Client(daemon).initialize()).request('session/resume', { sessionId });
  }
  expect(await daemon.api().sessionStatus({ sessionId })).toMatchObject({ clientCount: 3 });
  const restarted = await daemon.restart(signal);
  expect((await restarted.api().sessionStatus({ sessionId })).clients).toMatchObject([{ publicClientId }]);
});

describe('WebSocket', () => {
  test('another method before `initialize` closes the connection', async () => {
    const client = new SocketClient(await startDaemon());
    await expect(client.request('session/new')).rejects.toMatchObject({ code: -32600 });
    expect(await client.closed).toBe(1002);
  });

  test('unanswered requests are limited for each connection, and a cancel still gets through', async () => {
    const daemon = await startDaemon({ flags: ['--max-pending-prompts-per-session', `${2 * MAX_REQUESTS_IN_FLIGHT}`] });
    const client = await new SocketClient(daemon).initialize();
    const sessionId = await client.newSession();
    const [first] = Array.from({ length: MAX_REQUESTS_IN_FLIGHT }, () => client.prompt(sessionId, { ask: 'git push' }));
    await expect(client.request('session/list')).rejects.toMatchObject({ data: { code: 'limit_exceeded' } });
    await (await new SocketClient(daemon).initialize()).request('session/list');
    await client.next(ASK);
    await client.send({ jsonrpc: '2.0', method: 'session/cancel', params: { sessionId } });
    expect(await first).toEqual({ stopReason: 'cancelled' });
    await client.request('session/list');
  });

  test('a malformed frame gets an error, and one past the limit closes only its connection', async () => {
    const daemon = await startDaemon();
    const [client, bystander] = [
      await new SocketClient(daemon).initialize(),
      await new SocketClient(daemon).initialize(),
    ];
    for (const [text] of MALFORMED) await client.sendText(text);
    await client.request('session/list');
    expect(client.messages.flatMap(({ error }) => error?.code ?? [])).toEqual(MALFORMED.map(([, code]) => code));
    await client.sendText(' '.repeat(MAX_BODY_BYTES + 1));
    expect(await client.closed).toBe(1009);
    await bystander.newSession();
  });

  test('the upgrade passes the same gate as any request', async () => {
    const { url, token } = await startDaemon();
    for (const [address, status] of [
      [{ url }, 401],
      [{ url, token: 'wrong' }, 401],
      [{ url, token, headers: { origin: 'https://elsewhere.test' } }, 403],
      [{ url, token, headers: { host: 'elsewhere.test' } }, 403],
    ] as const) {
      await expect(new SocketClient(address).initialize()).rejects.toThrow(`${status}`);
    }
    await new SocketClient({ url }, [
      'acp',
      `qwen-bearer.${Buffer.from(`${token}`).toString('base64url')}`,
    ]).initialize();
  });

  test('a REST call that offers another upgrade is served as usual', async () => {
    const { url, token } = await startDaemon();
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      connection: 'Upgrade',
      upgrade: 'h2c',
    };
    const call = request(`${url}/session`, { method: 'POST', headers }).end('{"sessionScope":"neither"}');
    expect(await json((await once(call, 'response'))[0])).toMatchObject({ code: 'invalid_session_scope' });
  });

  test('a reader that stops delays nobody, and later gets everything', async () => {
    const daemon = await startDaemon();
    const [fast, slow] = [await new SocketClient(daemon).initialize(), await new SocketClient(daemon).initialize()];
    const sessionId = await fast.newSession();
    await slow.request('session/load', { sessionId });
    slow.socket.pause();
    await fast.prompt(sessionId, { stream: 10_000, bytes: 2000 });
    slow.socket.resume();
    await slow.next('turn_complete');
    expect(slow.said.map(parseFloat)).toEqual([...Array(10_000).keys()]);
  });

  test('revoking a person closes their connection, and so does stopping the daemon', async () => {
    const daemon = await startDaemon();
    const ana = await new SocketClient({ url: daemon.url, token: await daemon.addPerson('ana') }).initialize();
    const owner = await new SocketClient(daemon).initialize();
    await daemon.api().revokePerson({ name: 'ana' });
    expect(await ana.closed).toBe(1008);
    await daemon.stop();
    expect(await owner.closed).toBe(1001);
  });
});

describe('HTTP', () => {
  const LIST = { jsonrpc: '2.0', id: 'list', method: 'session/list' };

  test('a malformed request is refused with its status, and the connection goes on', async () => {
    const client = await new HttpClient(await startDaemon()).initialize();
    for (const [text, code] of MALFORMED)
      expect(await (await client.post(text)).json()).toMatchObject({ error: { code } });
    expect((await client.post(LIST, { 'content-type': 'text/plain' })).status).toBe(415);
    expect((await client.post(' '.repeat(MAX_BODY_BYTES + 1))).status).toBe(413);
    expect((await client.post(LIST, { 'acp-connection-id': 'unknown' })).status).toBe(404);
    expect((await client.fetch('GET')).status).toBe(406);
    await client.post({ ...LIST, params: { sessionId: 'a' } }, { 'acp-session-id': 'b' });
    await expect.poll(() => client.messages.at(-1)).toMatchObject({ id: 'list', error: { code: -32602 } });
    expect((await client.close()).status).toBe(202);
    expect((await client.post(LIST)).status).toBe(404);
  });

  test('a connection serves only the person who opened it, until they are revoked', async () => {
    const daemon = await startDaemon();
    const ana = await new HttpClient({ url: daemon.url, token: await daemon.addPerson('ana') }).initialize();
    const asBo = { authorization: `Bearer ${await daemon.addPerson('bo')}`, accept: 'text/event-stream' };
    expect((await ana.post(LIST, asBo)).status).toBe(404);
    for (const method of ['GET', 'DELETE']) expect((await ana.fetch(method, asBo)).status).toBe(404);
    expect((await ana.post(LIST, { authorization: '' })).status).toBe(401);
    await ana.newSession();
    await daemon.api().revokePerson({ name: 'ana' });
    await Promise.all([...ana.streams.values()].map(({ ended }) => ended));
  });

  test('loopback is judged for each request', async () => {
    const client = await new HttpClient(
      await startDaemon({ policy: { permissionStrategy: 'local-only' } }),
    ).initialize();
    const sessionId = await client.newSession();
    const turn = client.prompt(sessionId, { ask: 'git push' });
    const ask = await client.next(ASK);
    const outcome = { outcome: 'selected', optionId: 'allow' };
    await client.post({ jsonrpc: '2.0', id: ask.id, result: { outcome } }, { 'x-forwarded-for': '203.0.113.9' });
    await expect.poll(() => client.remarks).toContain('only be decided on the machine');
    await client.choose(ask, 'reject');
    await turn;
    expect(client.report.answers).toEqual(['reject']);
  });

  test('a stream that is opened again goes on from its cursor, and repeats the open request', async () => {
    const client = await new HttpClient(await startDaemon()).initialize();
    const sessionId = await client.newSession();
    const turn = client.prompt(sessionId, { say: 'one' }, { ask: 'git push' });
    const ask = await client.next(ASK);
    client.streams.get(sessionId)?.abort();
    await client.openStream(sessionId, { 'last-event-id': `${client.lastEventId}` });
    expect(await client.next(ASK)).toEqual(ask);
    await client.choose(ask, 'allow');
    await turn;
    expect(client.said).toEqual(['one', expect.stringContaining('"allow"')]);
  });

  test('a stream for a session that was not joined carries nothing', async () => {
    const daemon = await startDaemon();
    const [member, outsider] = [await new HttpClient(daemon).initialize(), await new HttpClient(daemon).initialize()];
    const sessionId = await member.newSession();
    await outsider.openStream(sessionId, { 'last-event-id': '0' });
    await member.prompt(sessionId, { say: 'hello' });
    await expect(outsider.prompt(sessionId, { say: 'hi' })).rejects.toMatchObject({ code: -32602 });
    expect(outsider.said).toEqual([]);
  });

  test('a call on a session that was not joined is refused on the connection’s stream', async () => {
    const client = await new HttpClient(await startDaemon()).initialize();
    const response = await client.post({
      ...LIST,
      method: 'session/set_mode',
      params: { sessionId: 'a', modeId: 'plan' },
    });
    expect([response.status, await response.text()]).toEqual([202, '']);
    await expect.poll(() => client.messages.at(-1)).toMatchObject({ id: 'list', error: { code: -32602 } });
  });

  test('replies that nobody collects end the connection', async () => {
    const daemon = await startDaemon();
    const client = await new HttpClient(daemon).initialize();
    const sessionId = await client.newSession();
    client.streams.get(sessionId)?.abort();
    await expect
      .poll(() => daemon.api().sessionStatus({ sessionId }))
      .toMatchObject({ clients: [{ connected: false }] });
    const uncollected = { ...LIST, method: 'session/set_mode', params: { sessionId } };
    for (let sent = 0; sent <= MAX_WAITING_MESSAGES; sent++) await client.post(uncollected);
    await client.streams.get('')?.ended;
    expect((await client.post(LIST)).status).toBe(404);
  });
});
