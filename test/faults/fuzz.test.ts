import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OPERATION_BY_METHOD } from '../../src/acp/methods.ts';
import { LineSplitter } from '../../src/agent/lines.ts';
import { OPERATIONS } from '../../src/protocol/operations/index.ts';
import { HttpClient, SocketClient } from '../acp/client.ts';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { anything, message, objectOf, runs, UNPRINTABLE } from './arbitraries.ts';
import { expectToApprove, LONG, misbehave, startSession, storedEvents, UNRULY_AGENT, wholeAudit } from './support.ts';

test('framing gives the same lines however the bytes are cut', () => {
  const piece = fc.oneof(fc.string({ unit: 'binary', maxLength: 8 }), fc.constantFrom('\n', '\r\n', '\u2028'));
  const bytes = fc.oneof(
    fc.array(piece).map((pieces) => Buffer.from(pieces.join(''))),
    fc.uint8Array().map(Buffer.from),
  );
  fc.assert(
    fc.property(bytes, fc.array(fc.nat(100)), (input, cuts) => {
      const splitter = new LineSplitter(input.length);
      const edges = [0, ...cuts.sort((a, b) => a - b), Number.POSITIVE_INFINITY];
      const lines = edges.slice(1).flatMap((end, index) => splitter.push(input.subarray(edges[index], end)));
      expect(lines).toEqual(input.toString().split('\n').slice(0, -1));
    }),
    runs(5000, 200_000),
  );
});

const toolCallFields = {
  toolCallId: fc.constantFrom('a', 'b'),
  title: fc.string(),
  kind: fc.constantFrom('execute', 'edit', 'read', 'think', 'search', 'move'),
  status: fc.constantFrom('pending', 'in_progress', 'completed', 'failed'),
  rawInput: objectOf({ command: fc.string(), path: fc.string(), changes: anything }),
  locations: fc.array(objectOf({ path: fc.string() })),
  content: fc.oneof(
    objectOf({ text: fc.string() }),
    fc.array(objectOf({ type: fc.constant('diff'), path: fc.string() })),
  ),
  _meta: objectOf({ qwenQuestions: fc.array(anything), toolName: fc.string() }),
};
const option = objectOf({ optionId: fc.string(), kind: fc.constantFrom('allow_once', 'allow_always', 'reject_once') });
const sessionId = fc.constant('only');
const updateOf = (kind: string, fields: object) => objectOf({ sessionUpdate: fc.constant(kind), ...fields });
const configOption = objectOf({ id: fc.constant('mode'), currentValue: fc.string(), options: fc.array(anything) });
const update = fc.oneof(
  updateOf('agent_message_chunk', { content: objectOf({ text: fc.string() }) }),
  updateOf('tool_call', toolCallFields),
  updateOf('tool_call_update', toolCallFields),
  updateOf('current_mode_update', { currentModeId: fc.string() }),
  updateOf('config_option_update', { configOptions: fc.array(configOption) }),
  updateOf('available_commands_update', { availableCommands: fc.array(objectOf({ name: fc.string() })) }),
  updateOf('session_info_update', { title: fc.string() }),
);
const fromAgent = message(
  {
    'session/request_permission': {
      sessionId,
      toolCall: objectOf(toolCallFields),
      options: fc.array(option, { maxLength: 3 }),
    },
    'elicitation/create': { sessionId, mode: fc.constant('form'), message: fc.string(), requestedSchema: anything },
  },
  { 'session/update': { sessionId, update }, '$/cancel_request': { requestId: anything } },
);

test('nothing that an agent writes crashes the daemon, hangs a turn or approves anything', LONG, async () => {
  const policy = {
    rules: [
      { command: 'rm *', then: 'deny' },
      { path: 'infra/**', then: 'local-only' },
    ],
  };
  const daemon = await startDaemon({ agent: UNRULY_AGENT, policy });
  const api = daemon.api();
  const turns = fc.sample(fc.array(fromAgent, { minLength: 200, maxLength: 200 }), runs(20, 500));
  for (const lines of turns) {
    // An id of its own for each request, since reusing an open one rightly ends the process.
    const text = lines.map((line, index) => line.replace(/^\{"id":\d+/, `{"id":"${index}"`)).join('\n');
    const owner = await Member.attach(api, { sessionScope: 'thread' });
    const watcher = await owner.watch();
    await misbehave(owner, 'writeBytes', Buffer.from(text).toString('base64'));
    const ended = () => watcher.events.some(({ type }) => type.startsWith('turn_'));
    await expect.poll(() => ended() || daemon.child.exitCode !== null).toBe(true);
    expect(daemon.output).not.toMatch(/\n +at |TypeError|request was refused/);
    await api.sessionStatus({ sessionId: owner.sessionId });
    await api.closeSession({ sessionId: owner.sessionId });
  }
  const decisions = await wholeAudit(api, { type: 'decision' });
  expect(decisions.length).toBeGreaterThan(turns.length);
  expect(decisions.filter(({ outcome }) => outcome === 'allowed')).toEqual([]);
});

test('an error that cannot be printed still ends the call', async () => {
  const errors = { 'session/prompt': { code: UNPRINTABLE, message: UNPRINTABLE } };
  const { owner, watcher } = await startSession({ quirks: { errors } });
  await owner.prompt();
  expect((await watcher.next('turn_error')).data.code).toBe('agent_error');
});

test('a cursor resumes exactly, or is told to resync', LONG, async () => {
  const { daemon, owner, watcher, sessionId } = await startSession();
  await owner.prompt({ stream: 30, perSecond: 200 }, { say: '\nid: 5\n' }, { stream: 30 });
  const { id: lastId } = await watcher.next('turn_complete');
  const all = await storedEvents(owner.api, sessionId);
  const odd = fc.constantFrom('-1', '1.5', '1e1', '0x10', ' 5', '5 ', '007', 'NaN', '9'.repeat(400), '٣');
  const cursors = fc.oneof(fc.nat(lastId + 5).map(String), odd, fc.string({ unit: 'binary', minLength: 1 }));
  for (const after of fc.sample(cursors, runs(150, 3000))) {
    const events = await storedEvents(daemon.api(), sessionId, after);
    if (/^\d+$/.test(after) && Number(after) <= lastId) expect(events).toEqual(all.slice(Number(after)));
    else expect(events, after).toEqual([expect.objectContaining({ type: 'state_resync_required' }), ...all]);
  }
});

test('no input to an operation makes the daemon fail', LONG, async () => {
  const daemon = await startDaemon();
  const owner = await Member.attach(daemon.api());
  const known = {
    sessionId: fc.constant(owner.sessionId),
    sessionScope: fc.constant('single'),
    name: fc.constant('ana'),
  };
  const calls = Object.entries(OPERATIONS)
    .filter(([name, { output }]) => output !== 'events' && name !== 'closeSession')
    .map(([name, { input }]) => {
      const fields = Object.keys(input.shape).map((key) => [
        key,
        known[key] ?? fc.oneof(fc.nat(), fc.string(), anything),
      ]);
      return fc.tuple(fc.constant(name), fc.record(Object.fromEntries(fields), { requiredKeys: [] }));
    });
  const api = daemon.api();
  for (const [name, input] of fc.sample(fc.oneof(...calls), runs(1000, 30_000))) {
    const failure = await api[name](input).then(
      () => undefined,
      (error) => error,
    );
    // The SDK throws errors of its own for what it cannot put in a URL.
    if (failure?.status)
      expect(failure.code, `${name} ${JSON.stringify(input)}`).not.toMatch(/internal_error|unreachable|store_/);
  }
  await expectToApprove(await Member.attach(api, { sessionScope: 'thread' }));
});

test.each([
  ['WebSocket', SocketClient],
  ['HTTP', HttpClient],
])('nothing that a client sends to /acp over %s makes the daemon fail or approve', LONG, async (_, Client) => {
  const { daemon, owner, watcher } = await startSession({ policy: { permissionStrategy: 'consensus' } });
  const client = await new Client(daemon).initialize();
  await client.request('session/load', { sessionId: owner.sessionId, mcpServers: [] });
  const requestId = await owner.raise(watcher);
  const outcome = objectOf({ outcome: fc.constant('selected'), optionId: fc.constantFrom('allow', '_assent_grant') });
  const params = {
    sessionId: fc.constant(owner.sessionId),
    requestId: fc.constant(requestId),
    outcome,
    prompt: fc.array(objectOf({ type: fc.constant('text'), text: fc.string({ unit: 'grapheme' }) }), { maxLength: 2 }),
    modeId: fc.constant('plan'),
    modelId: fc.string(),
    configId: fc.string(),
    value: anything,
    _meta: anything,
  };
  const methods = [...OPERATION_BY_METHOD.keys(), 'initialize', '$/cancel_request', '__proto__', 'constructor'];
  const calls = Object.fromEntries(
    methods.filter((name) => !/new|close|cancel$/.test(name)).map((name) => [name, params]),
  );
  const probe = async (index: number) => {
    const id = `probe ${index}`;
    await client.send({ jsonrpc: '2.0', id, method: '_assent/whoAmI', params: {} });
    await expect.poll(() => client.messages.find((reply) => reply.id === id)?.result).toMatchObject({ name: 'owner' });
  };
  for (const [index, text] of fc.sample(message(calls, calls), runs(600, 20_000)).entries()) {
    if (client instanceof SocketClient) await client.sendText(text);
    else {
      const response = await client.post(text);
      // 501 is the answer to a batch.
      expect([202, 200, 400, 501], `${text} ${await response.text()}`).toContain(response.status);
    }
    // Far fewer at a time than a connection may have in flight.
    if (index % 100 === 99) await probe(index);
  }
  expect(client.messages.filter(({ error }) => error?.data?.errorKind === 'internal_error')).toEqual([]);
  expect(daemon.output).not.toMatch(/error/i);
  expect(await wholeAudit(owner.api, { type: 'decision', outcome: 'allowed' })).toEqual([]);
});
