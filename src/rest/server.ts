import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import createRouter, { type HTTPMethod } from 'find-my-way';
import { AssentError, messageOf } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';
import type { Gate } from './gate.ts';
import { sendError } from './json.ts';

const MAX_PATH_PARAMETER_LENGTH = 8192;
/** Longer than the idle limits of common proxies and clients, so that they close first and never write to a dead socket. */
const KEEP_ALIVE_MS = 75_000;
const LISTEN_BACKLOG = 4096;

const CORS_PREFLIGHT = {
  'access-control-allow-methods': 'GET, POST, DELETE',
  'access-control-allow-headers': 'authorization, *',
  'access-control-max-age': '600',
};

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** From the path and the query string. */
  parameters: Record<string, unknown>;
}

/** It must get its caller from the gate before it does anything, unless it is meant to be public. */
export type RouteHandler = (exchange: Exchange) => void | Promise<void>;

export interface Tls {
  cert: Buffer;
  key: Buffer;
}

/** The daemon's one port: routing, the site checks and error replies. Transports add their routes to it. */
export class HttpServer {
  readonly #router = createRouter({ maxParamLength: MAX_PATH_PARAMETER_LENGTH, ignoreTrailingSlash: true });

  private constructor(
    readonly raw: Server,
    readonly gate: Gate,
    private readonly log: Log,
  ) {
    const listener: RequestListener = (request, response) => void this.#serve(request, response);
    raw.on('request', listener);
  }

  static async create(gate: Gate, log: Log, tls?: Tls): Promise<HttpServer> {
    const options = { keepAliveTimeout: KEEP_ALIVE_MS, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
    const raw = tls ? (await import('node:https')).default.createServer({ ...options, ...tls }) : createServer(options);
    return new HttpServer(raw, gate, log);
  }

  route(route: `${HTTPMethod} /${string}`, handler: RouteHandler): void {
    const [method, path] = route.split(' ') as [HTTPMethod, string];
    this.#router.on(method, path, () => {}, handler);
  }

  /** Returns the port. */
  async listen(port: number, host: string): Promise<number> {
    try {
      await once(this.raw.listen({ port, host, backlog: LISTEN_BACKLOG }), 'listening');
    } catch (error) {
      const inUse = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
      const problem = inUse
        ? `Port ${port} is in use. Stop what holds it, or choose another with --port.`
        : `Cannot listen on ${host}:${port} (${messageOf(error)}). Check --hostname and --port.`;
      throw new AssentError('listen_failed', problem);
    }
    return (this.raw.address() as AddressInfo).port;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.raw.close(resolve));
    this.raw.closeAllConnections();
    await closed;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A pipelined request waits its turn, or one packet could have a thousand large answers made at once.
    if (!response.socket) await new Promise((resolve) => response.once('socket', resolve));
    try {
      const corsOrigin = this.gate.checkSite(request);
      if (corsOrigin !== undefined) {
        response.setHeader('access-control-allow-origin', corsOrigin);
        response.setHeader('access-control-expose-headers', '*').setHeader('vary', 'origin');
        if (request.method === 'OPTIONS') return void response.writeHead(204, CORS_PREFLIGHT).end();
      }
      const found = this.#router.find(request.method as HTTPMethod, request.url ?? '/');
      if (!found) {
        this.gate.callerOf(request);
        throw new AssentError('route_not_found', `There is no ${request.method} route at this path.`);
      }
      const handler: RouteHandler = found.store;
      await handler({ request, response, parameters: { ...found.searchParams, ...found.params } });
    } catch (error) {
      const known = error instanceof AssentError;
      if (!known) this.log('error', `A request failed: ${messageOf(error)}`, { stack: (error as Error).stack });
      if (response.headersSent) response.destroy();
      else sendError(response, known ? error : new AssentError('internal_error', 'The daemon failed. See its log.'));
    }
  }
}
