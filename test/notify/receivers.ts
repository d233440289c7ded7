import { createECDH, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import ece from 'http_ece';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished } from 'vitest';
import type { PushPayload } from '../../src/protocol/push.ts';
import type { AssentClient } from '../../src/sdk/index.ts';

export const SECRET = `whsec_${randomBytes(32).toString('base64')}`;

export interface Call {
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  status: number | 'hang';
  response: ServerResponse;
}

/** A server on loopback that stands in for a webhook's receiver or a push service. */
export class Receiver {
  readonly calls: Call[] = [];
  url = '';
  answer: (path: string) => Call['status'] = () => 201;
  headers: Record<string, string> = {};

  static async start(): Promise<Receiver> {
    const receiver = new Receiver();
    const server = createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray().catch(() => []));
      if (!request.complete) return;
      const path = request.url ?? '';
      const status = receiver.answer(path);
      receiver.calls.push({ path, headers: request.headers, body, status, response });
      if (status !== 'hang') response.writeHead(status, receiver.headers).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return receiver;
  }

  at(path: string): Call[] {
    return this.calls.filter((call) => call.path === path);
  }

  /** Waits until there have been that many calls to the path. */
  async reached(path: string, count = 1): Promise<Call[]> {
    await expect.poll(() => this.at(path).length, { message: `calls to ${path}` }).toBeGreaterThanOrEqual(count);
    return this.at(path);
  }
}

/** Throws unless the signature holds. */
// biome-ignore lint/suspicious/noExplicitAny: each format has its own shape
export const verified = ({ body, headers }: Call): any =>
  new Webhook(SECRET).verify(body, headers as Record<string, string>);

/** The browser's half of a push subscription. */
export class Browser {
  readonly #curve = createECDH('prime256v1');
  readonly path = `/push/${randomBytes(8).toString('hex')}`;
  readonly keys = { p256dh: this.#curve.generateKeys('base64url'), auth: randomBytes(16).toString('base64url') };
  readonly endpoint: string;

  constructor(private readonly service: Receiver) {
    this.endpoint = service.url + this.path;
  }

  static async subscribe(service: Receiver, api: AssentClient): Promise<Browser> {
    const browser = new Browser(service);
    await api.pushKey({});
    await api.subscribePush({ endpoint: browser.endpoint, keys: browser.keys });
    return browser;
  }

  /** Every push that was sent, accepted or not. */
  get pushes(): PushPayload[] {
    const parameters = { version: 'aes128gcm', privateKey: this.#curve, authSecret: this.keys.auth };
    return this.service.at(this.path).map(({ body }) => JSON.parse(ece.decrypt(body, parameters).toString()));
  }

  get tags(): string[] {
    return this.pushes.map(({ tag }) => tag);
  }

  async gets(tag: string): Promise<void> {
    await expect.poll(() => this.tags).toContain(tag);
  }
}
