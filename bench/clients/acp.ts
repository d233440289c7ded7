import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { WebSocket } from 'ws';
import type { JsonObject } from '../../src/protocol/acp.ts';
import { CLI } from '../../test/support/paths.ts';
import type { Daemon } from '../daemon.ts';
import { ALLOW, Driver } from './driver.ts';
import { call, type Endpoint, onEvents, onLines, openStream } from './http.ts';

/** One ACP client for every transport, which supplies `send` and calls `receive`. */
class AcpClient {
  sessionId: string | undefined;
  readonly driver = new Driver((prompt) =>
    this.#request('session/prompt', { sessionId: this.sessionId, prompt }).then(() => this.driver.end()),
  );
  readonly #replies = new Map<number, (reply: JsonObject) => void>();
  #nextId = 0;

  constructor(private readonly send: (message: JsonObject) => unknown) {}

  readonly receive = (json: string): void => {
    const message = JSON.parse(json);
    const { id, method, params } = message;
    if (method === 'session/update') this.driver.hear(params.update);
    else if (method === 'session/request_permission') this.send({ jsonrpc: '2.0', id, result: ALLOW });
    else if (method === undefined) this.#replies.get(id)?.(message);
  };

  async open(cwd: string): Promise<Driver> {
    await this.#request('initialize', { protocolVersion: 1 });
    this.sessionId = String((await this.#request('session/new', { cwd, mcpServers: [] })).sessionId);
    return this.driver;
  }

  #request(method: string, params: JsonObject): Promise<JsonObject> {
    const id = this.#nextId++;
    return new Promise((resolve, reject) => {
      this.#replies.set(id, ({ result, error }) =>
        error ? reject(new Error(`${method}: ${JSON.stringify(error)}`)) : resolve(result as JsonObject),
      );
      Promise.resolve(this.send({ jsonrpc: '2.0', id, method, params })).catch(reject);
    });
  }
}

export async function overWebSocket({ url, token, workspace }: Daemon): Promise<Driver> {
  const socket = new WebSocket(`${url}/acp`, { headers: { authorization: `Bearer ${token}` } });
  const client = new AcpClient((message) => socket.send(JSON.stringify(message)));
  socket.on('message', (data) => client.receive(data.toString()));
  await once(socket.on('close', client.driver.hangUp).on('error', client.driver.end), 'open');
  return client.open(workspace);
}

export async function overStdio({ workspace, env, signal }: Daemon): Promise<Driver> {
  const child = spawn(process.execPath, [CLI, 'acp'], {
    cwd: workspace,
    env,
    signal,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const client = new AcpClient((message) => child.stdin.write(`${JSON.stringify(message)}\n`));
  onLines(child.stdout.setEncoding('utf8'), client.receive);
  const ended = once(child.on('exit', client.driver.hangUp), 'exit');
  return Promise.race([client.open(workspace), ended.then(() => Promise.reject(new Error('assent acp exited.')))]);
}

export async function overStreamableHttp({ port, token, workspace }: Daemon): Promise<Driver> {
  const endpoint: Endpoint = { port, token };
  const listen = async (headers: Record<string, string>): Promise<void> => {
    endpoint.headers = { ...endpoint.headers, ...headers };
    onEvents((await openStream(endpoint, '/acp')).on('close', client.driver.hangUp), client.receive);
  };
  const client: AcpClient = new AcpClient((message) => {
    const posted = call(endpoint, 'POST /acp', message);
    if (message.method !== 'initialize') return message.method ? posted : posted.catch(client.driver.end);
    return posted.then(async ({ text, headers }) => {
      await listen({ 'acp-connection-id': String(headers['acp-connection-id']) });
      client.receive(text);
    });
  });
  const driver = await client.open(workspace);
  await listen({ 'acp-session-id': String(client.sessionId) });
  return driver;
}
