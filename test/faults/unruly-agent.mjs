// An agent that does what no script of steps can. A prompt's text is `[name, argument]`.
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const OPTIONS = [{ optionId: 'allow', name: 'Allow', kind: 'allow_once' }];
const frame = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const update = (sessionId, update) => frame({ method: 'session/update', params: { sessionId, update } });
const chunk = (sessionId, text) =>
  update(sessionId, { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
const ask = (sessionId, id) =>
  frame({
    id,
    method: 'session/request_permission',
    params: { sessionId, toolCall: { toolCallId: `call ${id}`, title: 'ls' }, options: OPTIONS },
  });
const write = async (bytes) => process.stdout.write(bytes) || (await once(process.stdout, 'drain'));
const forEver = () => new Promise(() => {});
const lines = createInterface({ input: process.stdin });

const misdeeds = {
  behave: (sessionId) => write(chunk(sessionId, 'fine')),
  writeLineOf: (sessionId, bytes) => write(chunk(sessionId, 'x'.repeat(bytes - chunk(sessionId, '').length + 1))),
  writeBytes: (_, base64) => write(Buffer.concat([Buffer.from(base64, 'base64'), Buffer.from('\n')])),
  async writeEndlessLine() {
    for (;;) await write('x'.repeat(65_536));
  },
  async floodStderr(_, megabytes) {
    for (let i = 0; i < megabytes; i++)
      process.stderr.write('x'.repeat(2 ** 20)) || (await once(process.stderr, 'drain'));
  },
  async floodJunk(_, thousands) {
    for (let i = 0; i < thousands; i++) await write('not JSON\n'.repeat(1000));
  },
  async askAtOnce(sessionId, count) {
    for (let id = 0; id < count; id++) await write(ask(sessionId, id));
    await forEver();
  },
  async callWithoutReading() {
    lines.pause();
    for (let id = 0; ; id++) await write(frame({ id, method: 'x'.repeat(10_000) }));
  },
  async beginToolCalls(sessionId, count) {
    for (let i = 0; i < count; i++) await write(update(sessionId, { sessionUpdate: 'tool_call', toolCallId: `${i}` }));
  },
  async closeStdout() {
    (await import('node:fs')).closeSync(1);
    await forEver();
  },
};

const methods = {
  'session/set_mode': () => ({}),
  initialize: () => ({ protocolVersion: 1 }),
  'session/new': () => ({ sessionId: 'only' }),
  async 'session/prompt'({ sessionId, prompt }) {
    const [name, argument] = JSON.parse(prompt[0].text);
    await misdeeds[name](sessionId, argument);
    return { stopReason: 'end_turn' };
  },
};

lines.on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (methods[method]) await write(frame({ id, result: await methods[method](params) }));
});
