import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Launch } from '../../src/agent/launch.ts';

const DEADLINE_MS = 60_000;

interface PermissionRequest {
  toolCall: { kind?: string; title?: string };
  options: { optionId: string; kind: string }[];
}

interface Message {
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: unknown;
}

/** One session of a real agent over stdio, with no daemon in between, to show what its locks alone achieve. */
export interface DirectSession {
  sessionId: string;
  /** Answers every permission request of the turn alike, and returns the tool calls that were asked about. */
  prompt(text: string, answer: 'allow_once' | 'reject_once'): Promise<PermissionRequest['toolCall'][]>;
  close(): Promise<void>;
}

/** Starts the agent and a new session, or loads the session `earlierId`. */
export async function openDirectSession(
  launch: Launch,
  cwd: string,
  mode: string,
  earlierId?: string,
): Promise<DirectSession> {
  const [program = '', ...args] = launch.command;
  const child = spawn(program, args, { cwd, env: launch.env, detached: true });
  const closed = once(child, 'exit');
  const replies = new Map<Message['id'], (reply: Message) => void>();
  let turn = { answer: 'reject_once', asked: [] as PermissionRequest['toolCall'][] };
  let stderr = '';

  const send = (message: Message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  child.stderr.on('data', (text) => {
    stderr += text;
  });
  createInterface(child.stdout).on('line', (line) => {
    const message: Message = JSON.parse(line);
    const { id, method } = message;
    if (method === undefined) replies.get(id)?.(message);
    else if (method === 'session/request_permission') {
      const { toolCall, options } = message.params as PermissionRequest;
      turn.asked.push(toolCall);
      const optionId = options.find(({ kind }) => kind === turn.answer)?.optionId;
      send({ id, result: { outcome: { outcome: 'selected', optionId } } });
    } else if (id !== undefined) send({ id, error: { code: -32601, message: 'Method not found' } });
  });

  function call<Result>(method: string, params: object): Promise<Result> {
    return new Promise((resolve, reject) => {
      const fail = (why: string) => reject(new Error(`${method}: ${why}\n${stderr.slice(-2000)}`));
      const id = replies.size;
      replies.set(id, ({ result, error }) => (error ? fail(JSON.stringify(error)) : resolve(result as Result)));
      setTimeout(fail, DEADLINE_MS, 'no answer').unref();
      closed.then(() => fail('the agent exited'), reject);
      send({ id, method, params });
    });
  }

  async function close(): Promise<void> {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
    await closed;
  }

  try {
    await call('initialize', { protocolVersion: 1, clientCapabilities: {} });
    const setup = { cwd, mcpServers: [], _meta: launch.sessionMeta };
    if (earlierId) await call('session/load', { ...setup, sessionId: earlierId });
    const sessionId = earlierId ?? (await call<{ sessionId: string }>('session/new', setup)).sessionId;
    await call('session/set_mode', { sessionId, modeId: mode });
    return {
      sessionId,
      async prompt(text, answer) {
        turn = { answer, asked: [] };
        await call('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
        return turn.asked;
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
