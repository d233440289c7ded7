// A bare ACP client that keeps every message, so that tests can say exactly what was on the wire.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { createParser } from 'eventsource-parser';
import { expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import type { TestDaemon } from '../support/daemon.ts';
import { scriptOf } from '../support/member.ts';
import { CLI } from '../support/paths.ts';
import type { Step } from '../support/steps.ts';

// biome-ignore lint/suspicious/noExplicitAny: raw JSON, which the assertions check
export type Message = Record<string, any>;

export interface Address {
  url: string;
  token?: string | undefined;
  headers?: Record<string, string>;
  query?: string;
}

const headersOf = ({ token, headers }: Address) => ({ ...(token && { authorization: `Bearer ${token}` }), ...headers });

export abstract class AcpClient {
  readonly messages: Message[] = [];
  readonly #taken = new Set<Message>();
  readonly #awaited = new Map<unknown, (reply: Message) => void>();
  #lastId = 0;
  initialized: Message = {};

  abstract send(message: Message): Promise<unknown>;
  abstract close(): Promise<unknown>;

  protected receive(message: Message): void {
    this.messages.push(message);
    if (!message.method) this.#awaited.get(message.id)?.(message);
  }

  /** Rejects with the JSON-RPC error. */
  async request(method: string, params: unknown = {}): Promise<Message> {
    const id = ++this.#lastId;
    const reply = new Promise<Message>((resolve) => this.#awaited.set(id, resolve));
    await this.send({ jsonrpc: '2.0', id, method, params });
    const { result, error } = await reply;
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }

  async initialize(clientCapabilities: object = {}): Promise<this> {
    this.initialized = await this.request('initialize', { protocolVersion: 1, clientCapabilities });
    return this;
  }

  async newSession(): Promise<string> {
    return (await this.request('session/new', { mcpServers: [] })).sessionId;
  }

  prompt(sessionId: string, ...steps: Step[]): Promise<Message> {
    const turn = this.request('session/prompt', { sessionId, prompt: scriptOf(steps) });
    turn.catch(() => {});
    return turn;
  }

  choose({ id }: Message, optionId: string, extra = {}): Promise<unknown> {
    return this.send({ jsonrpc: '2.0', id, result: { outcome: { outcome: 'selected', optionId }, ...extra } });
  }

  /** Messages with this method or, for `_qwen/notify`, of this kind. */
  all(name: string): Message[] {
    return this.messages.filter(({ method, params }) => (method === '_qwen/notify' ? params.kind : method) === name);
  }

  /** The first of those that no earlier call returned. */
  async next(name: string): Promise<Message> {
    const find = () => this.all(name).find((message) => !this.#taken.has(message));
    await expect.poll(find, { message: name }).toBeDefined();
    const message = find() as Message;
    this.#taken.add(message);
    return message;
  }

  updates(kind: string): Message[] {
    return this.all('session/update').flatMap(({ params: { update } }) =>
      update.sessionUpdate === kind ? update : [],
    );
  }

  /** The agent's own text, chunk by chunk. */
  get said(): string[] {
    return this.updates('agent_message_chunk').flatMap(({ content, _meta }) => (_meta?.assent ? [] : content.text));
  }

  /** What Assent itself told the user. */
  get remarks(): string {
    return this.updates('agent_message_chunk')
      .flatMap(({ content, _meta }) => (_meta?.assent ? content.text : []))
      .join('');
  }

  /** The scripted agent's latest report. */
  get report(): Message {
    return JSON.parse(this.said.findLast((text) => text.startsWith('{')) ?? 'null');
  }
}

export class SocketClient extends AcpClient {
  readonly socket: WebSocket;
  readonly closed: Promise<number>;

  constructor(address: Address, protocols: string[] = []) {
    super();
    this.socket = new WebSocket(`${address.url}/acp${address.query ?? ''}`, protocols, { headers: headersOf(address) });
    this.socket.on('message', (data) => this.receive(JSON.parse(data.toString()))).on('error', () => {});
    this.closed = new Promise((resolve) => this.socket.on('close', resolve));
    onTestFinished(() => this.socket.terminate());
  }

  async sendText(text: string): Promise<void> {
    if (this.socket.readyState === WebSocket.CONNECTING) await once(this.socket, 'open');
    this.socket.send(text);
  }

  send(message: Message): Promise<void> {
    return this.sendText(JSON.stringify(message));
  }

  stopReading(): void {
    this.socket.pause();
  }

  close(): Promise<number> {
    this.socket.close();
    return this.closed;
  }
}

export class HttpClient extends AcpClient {
  connectionId: string | undefined;
  lastEventId: string | undefined;
  readonly streams = new Map<string, { abort(): void; ended: Promise<unknown> }>();

  constructor(private readonly address: Address) {
    super();
    onTestFinished(() => {
      for (const stream of this.streams.values()) stream.abort();
    });
  }

  fetch(method: string, headers: Record<string, string> = {}, init: RequestInit = {}): Promise<Response> {
    const connection = this.connectionId && { 'acp-connection-id': this.connectionId };
    return fetch(`${this.address.url}/acp${this.address.query ?? ''}`, {
      method,
      headers: { 'content-type': 'application/json', ...headersOf(this.address), ...connection, ...headers },
      ...init,
    });
  }

  post(message: unknown, headers?: Record<string, string>): Promise<Response> {
    return this.fetch('POST', headers, { body: typeof message === 'string' ? message : JSON.stringify(message) });
  }

  /** The connection's own stream, unless a session is named. */
  async openStream(sessionId = '', headers: Record<string, string> = {}): Promise<void> {
    const controller = new AbortController();
    const all = { accept: 'text/event-stream', ...(sessionId && { 'acp-session-id': sessionId }), ...headers };
    const { body, status } = await this.fetch('GET', all, { signal: controller.signal });
    expect(status).toBe(200);
    const parser = createParser({
      onEvent: ({ id, data }) => {
        this.lastEventId = id ?? this.lastEventId;
        this.receive(JSON.parse(data));
      },
    });
    const read = async () => {
      for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
    };
    this.streams.set(sessionId, { abort: () => controller.abort(), ended: read().catch(() => {}) });
  }

  /** Like the official client, it opens a session's stream before the first message that names the session. */
  async send(message: Message): Promise<void> {
    const sessionId = message.params?.sessionId;
    if (sessionId && !this.streams.has(sessionId)) await this.openStream(sessionId);
    const response = await this.post(message, sessionId ? { 'acp-session-id': sessionId } : {});
    if (response.status === 202) return;
    this.connectionId ??= response.headers.get('acp-connection-id') ?? undefined;
    if (response.ok) await this.openStream();
    this.receive({ ...((await response.json()) as Message), id: message.id });
  }

  override async request(method: string, params?: unknown): Promise<Message> {
    const result = await super.request(method, params);
    if (method === 'session/new') await this.openStream(result.sessionId);
    return result;
  }

  /** Replaces the connection's stream with one that nobody reads. */
  async stopReading(): Promise<void> {
    const { body } = await this.fetch('GET', { accept: 'text/event-stream' });
    // Without a reader, the stream would be closed once its response is collected.
    const reader = body?.getReader();
    onTestFinished(() => reader?.cancel().catch(() => {}));
  }

  close(): Promise<Response> {
    return this.fetch('DELETE');
  }
}

/** An editor that has launched `assent acp`. */
export class StdioClient extends AcpClient {
  readonly child;
  readonly exited: Promise<unknown[]>;
  stderr = '';

  constructor({ home, workspace }: Pick<TestDaemon, 'home' | 'workspace'>, args: string[] = [], env = {}) {
    super();
    this.child = spawn(process.execPath, [CLI, 'acp', ...args], { cwd: workspace, env: { HOME: home, ...env } });
    this.exited = once(this.child, 'close');
    this.child.stdin.on('error', () => {});
    this.child.stderr.on('data', (text) => {
      this.stderr += text;
    });
    createInterface({ input: this.child.stdout }).on('line', (line) => this.receive(JSON.parse(line)));
    onTestFinished(() => void this.child.kill('SIGKILL'));
  }

  async send(message: Message): Promise<void> {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<unknown[]> {
    this.child.stdin.end();
    return this.exited;
  }
}

export const ASK = 'session/request_permission';
export const OVER_NETWORK = { HTTP: HttpClient, WebSocket: SocketClient };
