// An ACP agent with no model. It shares no code with the daemon, so that it checks the daemon's framing too.
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Quirks, Step } from './steps.ts';

// `qwen serve` passes flags of its own.
const quirks: Quirks = process.argv[2]?.startsWith('{') ? JSON.parse(process.argv[2]) : {};
const OPTIONS = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'always', name: 'Always allow', kind: 'allow_always' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];
const STATE = {
  modes: { currentModeId: 'default', availableModes: ['default', 'plan', 'yolo'].map((id) => ({ id, name: id })) },
  models: { currentModelId: 'small', availableModels: ['small', 'large'].map((id) => ({ modelId: id, name: id })) },
};
const MAX_REMEMBERED = 200;

const received = [];
const awaitingReply = new Map();
const cancelled = new Set();
let nextId = 0;

const frame = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const updateFrame = (sessionId, update) => frame({ method: 'session/update', params: { sessionId, update } });
const chunkFrame = (sessionId, text) =>
  updateFrame(sessionId, { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
const report = (sessionId, facts) => write(chunkFrame(sessionId, JSON.stringify(facts)));

async function write(text) {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

function request(method, params) {
  const id = nextId++;
  process.stdout.write(frame({ id, method, params }));
  return new Promise((resolve) => awaitingReply.set(id, resolve));
}

/** Always the same, and no easier to compress than what a model writes. */
const NOISE = createHash('shake256', { outputLength: 48 * 1024 }).digest('base64');

async function stream(sessionId, { stream: count, bytes = 40, perSecond }) {
  const batch = perSecond ? Math.max(1, Math.round(perSecond / 100)) : 50;
  const start = performance.now();
  for (let sent = 0; sent < count && !cancelled.has(sessionId); ) {
    let lines = '';
    for (const end = Math.min(count, sent + batch); sent < end; sent++) {
      lines += chunkFrame(sessionId, `${sent} `.padEnd(bytes, NOISE.slice((sent * bytes) % NOISE.length)));
    }
    await write(lines);
    const ahead = perSecond ? start + (sent * 1000) / perSecond - performance.now() : 0;
    // Now and then it must read its stdin, or a flood would never see a cancel or a vote.
    await (ahead > 0 ? sleep(ahead) : new Promise(setImmediate));
  }
}

async function ask(sessionId, { ask: command, times = 1, options = OPTIONS, toolCall, touch }) {
  const [answers, ms, replies] = [[], [], []];
  for (let i = 0; i < times && !cancelled.has(sessionId); i++) {
    const call = { toolCallId: randomUUID(), title: command, kind: 'execute', rawInput: { command }, ...toolCall };
    const start = performance.now();
    const { result, error } = await request('session/request_permission', { sessionId, toolCall: call, options });
    ms.push(performance.now() - start);
    if (i === 0) replies.push(result ?? error);
    answers.push(error ? 'error' : (result.outcome.optionId ?? result.outcome.outcome));
    const chosen = options.find(({ optionId }) => optionId === answers.at(-1));
    if (touch && chosen?.kind.startsWith('allow')) appendFileSync(touch, `${call.toolCallId}\n`);
  }
  await report(sessionId, { answers, ms, replies });
}

async function perform(sessionId, step: Step) {
  if ('say' in step) await write(chunkFrame(sessionId, step.say));
  else if ('stream' in step) await stream(sessionId, step);
  else if ('ask' in step) await ask(sessionId, step);
  else if ('request' in step)
    await report(sessionId, { reply: await request(step.request, { sessionId, ...step.params }) });
  else if ('report' in step) await report(sessionId, { pid: process.pid, env: process.env, received });
  else if ('update' in step) await write(updateFrame(sessionId, step.update));
  else if ('sleep' in step) await sleep(step.sleep);
  else if ('hang' in step) await new Promise(() => {});
  else if ('raw' in step) await write(`${step.raw}\n`);
  else if ('fail' in step) throw new Error(step.fail);
  else if ('exit' in step) process.exit(step.exit);
}

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: true },
    authMethods: [],
    // Without this mark `qwen serve`, which the benchmark runs on this agent too, refuses it.
    _meta: { 'qwen-code/external-tool-guard-ready': 'required-v1' },
  }),
  'session/new': () => ({ sessionId: randomUUID(), ...STATE }),
  'session/load': () => STATE,
  'session/cancel': ({ sessionId }) => void cancelled.add(sessionId),
  'session/set_mode': () => ({}),
  'session/set_model': () => ({}),
  'qwen/control/session/close': ({ sessionId }) => ({ sessionId, closed: true }),
  async 'session/prompt'({ sessionId, prompt }) {
    cancelled.delete(sessionId);
    const text = prompt.findLast((block) => block.type === 'text')?.text ?? '';
    for (const step of text.startsWith('[') ? JSON.parse(text) : [{ say: text }]) {
      if (!cancelled.has(sessionId)) await perform(sessionId, step);
    }
    return { stopReason: cancelled.has(sessionId) ? 'cancelled' : 'end_turn' };
  },
};

async function answer({ method, params }) {
  if (quirks.errors?.[method]) return { error: quirks.errors[method] };
  if (quirks.results?.[method]) return { result: quirks.results[method] };
  if (!methods[method]) return { error: { code: -32601, message: `Method not found: ${method}` } };
  try {
    return { result: await methods[method](params) };
  } catch (error) {
    return { error: { code: -32603, message: error.message } };
  }
}

const lines = createInterface({ input: process.stdin }).on('line', async (line) => {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  if (!method) {
    awaitingReply.get(id)?.(message);
    awaitingReply.delete(id);
    return;
  }
  if (received.push({ method, params }) > MAX_REMEMBERED) received.shift();
  if (quirks.ignores?.includes(method)) return;
  const reply = await answer(message);
  if (id !== undefined) await write(frame({ id, ...reply }));
});

if (quirks.pidFile) appendFileSync(quirks.pidFile, `${process.pid}\n`);
process.stdout.setMaxListeners(0).on('error', () => {});
if (quirks.stubborn) {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 60_000);
} else lines.on('close', () => process.exit(0));
