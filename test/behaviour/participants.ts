// One client in one session, with the same few verbs over each transport.
import { expect } from 'vitest';
import { createClient, type EventType } from '../../src/sdk/index.ts';
import { type AcpClient, type Address, ASK, HttpClient, type Message, SocketClient } from '../acp/client.ts';
import { agentText, Member, scriptOf } from '../support/member.ts';
import type { Step } from '../support/steps.ts';

export interface Participant {
  sessionId: string;
  publicClientId: string;
  /** Resolves with the stop reason when the turn ends. */
  prompt(...steps: Step[]): Promise<string>;
  /** The id of the next request that it is shown. */
  asked(): Promise<string>;
  /** Votes in the way that is usual for the transport. The effect shows in the events. */
  answer(requestId: string, optionId: string): Promise<void>;
  /** Votes by a call, which fails with the refusal. A null option cancels. */
  vote(requestId: string, optionId: string | null): Promise<unknown>;
  /** The data of the next event of this type. */
  next(type: EventType): Promise<Message>;
  /** The agent's text so far, chunk by chunk. */
  said(): string[];
  cancel(): Promise<unknown>;
  setMode(mode: string): Promise<unknown>;
  shell(command: string): Promise<Message>;
  closeSession(): Promise<unknown>;
  leave(): Promise<unknown>;
}

/** Starts a thread, or joins the given session with its history. Calls fail with an error whose `code` is Assent's. */
export type Transport = (address: Address, sessionId?: string) => Promise<Participant>;

function handled<Value>(promise: Promise<Value>): Promise<Value> {
  promise.catch(() => {});
  return promise;
}

const overRest: Transport = async (address, wanted) => {
  const api = createClient(address);
  const attachment = await (wanted
    ? api.resumeSession({ sessionId: wanted })
    : api.createSession({ sessionScope: 'thread' }));
  const member = new Member(api, attachment);
  const { sessionId, publicClientId, as } = member;
  const watcher = await member.watch(0);
  async function prompt(steps: Step[]): Promise<string> {
    const { promptId } = await member.prompt(...steps);
    const ending = (): Message | undefined =>
      watcher.events.find((event) => event.promptId === promptId && event.type.startsWith('turn_'))?.data;
    let isOver = false;
    void watcher.ended.then(() => {
      isOver = true;
    });
    while (!ending() && !isOver) await new Promise((resolve) => setTimeout(resolve, 10));
    const { stopReason, message, code } = ending() ?? {};
    if (!stopReason) throw Object.assign(new Error(message), { code });
    return stopReason;
  }
  return {
    sessionId,
    publicClientId,
    prompt: (...steps) => handled(prompt(steps)),
    asked: async () => (await watcher.next('permission_request')).data.requestId,
    answer: (requestId, optionId) =>
      member.vote(requestId, optionId).then(
        () => {},
        (error) => expect([403, 404]).toContain(error.status),
      ),
    vote: (requestId, optionId) => member.vote(requestId, optionId),
    next: async (type) => (await watcher.next(type)).data,
    said: () => watcher.events.flatMap((event) => agentText(event) ?? []),
    cancel: () => api.cancelTurn({ sessionId }, as),
    setMode: (mode) => api.setMode({ sessionId, mode }, as),
    shell: (command) => api.runShell({ sessionId, command }, as),
    closeSession: () => api.closeSession({ sessionId }, as),
    leave() {
      watcher.close();
      return api.detach({ sessionId }, as);
    },
  };
};

const overAcp =
  (Client: new (address: Address) => AcpClient): Transport =>
  async (address, wanted) => {
    const client = await new Client(address).initialize();
    const request = (method: string, params: object): Promise<Message> =>
      client.request(method, params).catch((error) => {
        throw Object.assign(new Error(error.message), { code: error.data.code });
      });
    const { sessionId, publicClientId } = await request(wanted ? 'session/load' : 'session/new', { sessionId: wanted });
    const idOf = (ask: Message): string => ask.params._meta.qwen.requestId;
    return {
      sessionId,
      publicClientId,
      prompt: (...steps) =>
        handled(request('session/prompt', { sessionId, prompt: scriptOf(steps) }).then((turn) => turn.stopReason)),
      asked: async () => idOf(await client.next(ASK)),
      async answer(requestId, optionId) {
        const find = () => client.all(ASK).find((ask) => idOf(ask) === requestId);
        await expect.poll(find).toBeDefined();
        await client.choose(find() as Message, optionId);
      },
      vote(requestId, optionId) {
        const outcome = optionId === null ? { outcome: 'cancelled' } : { outcome: 'selected', optionId };
        return request('session/permission', { sessionId, requestId, outcome });
      },
      next: async (type) => (await client.next(type)).params.data,
      said: () => client.said,
      cancel: () => client.send({ jsonrpc: '2.0', method: 'session/cancel', params: { sessionId } }),
      setMode: (modeId) => request('session/set_mode', { sessionId, modeId }),
      shell: (command) => request('_qwen/session/shell', { sessionId, command }),
      closeSession: () => request('session/close', { sessionId }),
      leave: () => client.close(),
    };
  };

export const TRANSPORTS: Record<string, Transport> = {
  REST: overRest,
  'ACP over HTTP': overAcp(HttpClient),
  'ACP over WebSocket': overAcp(SocketClient),
};
