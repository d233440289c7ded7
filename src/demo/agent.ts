// The demo's agent. It has no model: whatever it is told, it asks to edit one file and to run one command.

import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type RpcId, RpcPeer } from '../agent/rpc.ts';
import { ACP_VERSION, type ContentBlock, type JsonObject, RPC, type ToolCall, textOf } from '../protocol/acp.ts';
import { messageOf } from '../protocol/errors.ts';
import { SCRIPT, scriptSaying } from './script.ts';

const MAX_WISH_LENGTH = 200;
const WORD_DELAY_MS = 12;
const OPTIONS = [
  { optionId: 'allow', name: 'Allow', kind: 'allow_once' },
  { optionId: 'reject', name: 'Reject', kind: 'reject_once' },
];

const cancelled = new Set<unknown>();

class Turn {
  constructor(private readonly sessionId: unknown) {}

  async run(wish: string): Promise<void> {
    const path = join(process.cwd(), SCRIPT);
    const oldText = existsSync(path) ? readFileSync(path, 'utf8') : null;
    const quoted = /["“](.+)["”]/.exec(wish.slice(0, MAX_WISH_LENGTH))?.[1];
    const newText = scriptSaying(quoted ?? wish.trim().slice(0, MAX_WISH_LENGTH));
    await this.#say(`I am a **demo agent** with no model. I will put your words in \`${SCRIPT}\` and run it.`);

    const diff = { type: 'diff', path, oldText, newText };
    const edit = { title: `Edit ${SCRIPT}`, kind: 'edit', locations: [{ path }], content: [diff] };
    const command = `node ${SCRIPT}`;
    const execute = { title: command, kind: 'execute', rawInput: { command } };
    let printed = '';
    const runScript = async (): Promise<string> => {
      printed = (await promisify(execFile)(process.execPath, [SCRIPT])).stdout;
      return printed;
    };
    const done =
      (await this.#act(edit, async () => writeFileSync(path, newText))) && (await this.#act(execute, runScript));
    await this.#say(done ? `Done. It printed:\n\n~~~\n${printed}~~~` : 'That was not approved, so I stopped there.');
  }

  /** Returns whether the action was approved. */
  async #act(call: ToolCall, action: () => Promise<unknown>): Promise<boolean> {
    if (cancelled.has(this.sessionId)) return false;
    const toolCall = { toolCallId: randomUUID(), status: 'pending', ...call };
    this.#update({ sessionUpdate: 'tool_call', ...toolCall });
    const { outcome } = await peer.request('session/request_permission', {
      sessionId: this.sessionId,
      toolCall,
      options: OPTIONS,
    });
    const approved = (outcome as JsonObject).optionId === 'allow';
    const text = approved ? await action() : undefined;
    const content = text ? [{ type: 'content', content: { type: 'text', text } }] : undefined;
    const status = approved ? 'completed' : 'failed';
    this.#update({ sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status, content });
    return approved;
  }

  async #say(words: string): Promise<void> {
    for (const text of words.split(/(?<= )/)) {
      if (cancelled.has(this.sessionId)) return;
      this.#update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
      await sleep(WORD_DELAY_MS);
    }
  }

  #update(update: JsonObject): void {
    peer.notify('session/update', { sessionId: this.sessionId, update });
  }
}

const METHODS: Record<string, (params: JsonObject) => Promise<JsonObject>> = {
  initialize: async () => ({ protocolVersion: ACP_VERSION, agentCapabilities: { loadSession: true } }),
  'session/new': async () => ({ sessionId: randomUUID() }),
  'session/load': async () => ({}),
  'session/prompt': async ({ sessionId, prompt }) => {
    cancelled.delete(sessionId);
    await new Turn(sessionId).run(textOf(prompt as ContentBlock[]));
    return { stopReason: cancelled.has(sessionId) ? 'cancelled' : 'end_turn' };
  },
};

function answer(id: RpcId, method: string, params: JsonObject): void {
  const handler = METHODS[method];
  if (!handler) peer.refuse(id, RPC.methodNotFound, `The demo agent has no method ${method}.`);
  handler?.(params).then(
    (result) => peer.reply(id, result),
    (error: unknown) => peer.refuse(id, RPC.internalError, messageOf(error)),
  );
}

const peer = new RpcPeer(process.stdin, process.stdout, {
  request: answer,
  notification: (method, { sessionId }) => method === 'session/cancel' && cancelled.add(sessionId),
  junk: () => {},
  overflow: () => process.exit(1),
});
process.stdin.on('end', () => process.exit(0));
