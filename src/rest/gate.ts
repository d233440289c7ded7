import type { IncomingMessage } from 'node:http';
import { hostname, networkInterfaces } from 'node:os';
import { AssentError } from '../protocol/errors.ts';
import type { Caller, Sessions } from '../sessions/interface.ts';
import { openCookie } from './cookie.ts';

export interface GateOptions {
  /** The address that the server is bound to. */
  hostname: string;
  publicUrl?: string | undefined;
  /** Origins of other web pages that may call the daemon with a bearer token, or `*`. */
  allowOrigins: readonly string[];
}

export const isLoopback = (host: string): boolean =>
  /^(localhost|::1|\[::1\]|(::ffff:)?127(\.\d{1,3}){3})$/i.test(host);

const nameOf = (host: string): string => host.replace(/:\d+$/, '').toLowerCase();

const isForwardingHeader = (name: string): boolean =>
  name === 'forwarded' || name === 'x-real-ip' || name === 'via' || name.startsWith('x-forwarded-');

export const headerOf = ({ headers }: IncomingMessage, name: string): string | undefined => headers[name]?.toString();

function machineNames(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  const name = hostname().toLowerCase();
  return [
    name,
    `${name}.local`,
    ...addresses.map(({ address, family }) => (family === 'IPv6' ? `[${address}]` : address)),
  ];
}

/** The checks that every HTTP request and WebSocket upgrade passes, and what they establish about the caller. */
export class Gate {
  readonly #publicUrl: URL | undefined;

  constructor(
    private readonly sessions: Sessions,
    private readonly options: GateOptions,
  ) {
    this.#publicUrl = options.publicUrl === undefined ? undefined : new URL(options.publicUrl);
  }

  /** Refuses a foreign Host, which is how DNS rebinding shows, and a foreign Origin. Returns the origin to grant CORS to. */
  checkSite(request: IncomingMessage): string | undefined {
    const { host = '', origin } = request.headers;
    if (!this.#isOurName(nameOf(host))) {
      throw new AssentError(
        'host_forbidden',
        'The Host header does not name this daemon. Behind a proxy, set --public-url.',
      );
    }
    if (origin === undefined || this.#isOurOrigin(origin, request)) return undefined;
    if (this.options.allowOrigins.some((allowed) => allowed === origin || allowed === '*')) return origin;
    throw new AssentError('origin_forbidden', 'Pages of this origin may not call the daemon. See --allow-origin.');
  }

  callerOf(request: IncomingMessage, credential = bearerOf(request) ?? this.cookieOf(request)): Caller {
    const address = request.socket.remoteAddress ?? 'unknown';
    return {
      principal: this.sessions.authenticate(credential, address),
      address,
      loopback: isLoopback(address) && !this.#cameThroughProxy(request),
      clientId: headerOf(request, 'x-qwen-client-id'),
      idempotencyKey: headerOf(request, 'idempotency-key'),
    };
  }

  /** Whether a page of the daemon's own origin made this request. One that `allowOrigins` admits is not that. */
  isFromConsole(request: IncomingMessage): boolean {
    const { origin, upgrade, 'sec-fetch-site': site = 'same-origin' } = request.headers;
    if (upgrade !== undefined || site !== 'same-origin') return false;
    // Browsers leave Origin out only when a page reads from its own origin, or may not see the answer.
    return origin === undefined ? request.method === 'GET' : this.#isOurOrigin(origin, request);
  }

  /** The token in the browser's cookie, which only the console may use. */
  cookieOf(request: IncomingMessage): string | undefined {
    const token = openCookie(request);
    return token !== undefined && this.isFromConsole(request) ? token : undefined;
  }

  #isOurName(name: string): boolean {
    if (isLoopback(name) || name === this.#publicUrl?.hostname) return true;
    const bound = this.options.hostname.toLowerCase();
    return !isLoopback(bound) && (name === bound || machineNames().includes(name));
  }

  /** Another port of the same machine is another site. */
  #isOurOrigin(origin: string, { headers, socket }: IncomingMessage): boolean {
    if (origin === this.#publicUrl?.origin) return true;
    if (!URL.canParse(origin)) return false;
    const { protocol, host, hostname: name, port } = new URL(origin);
    if (protocol !== ('encrypted' in socket ? 'https:' : 'http:')) return false;
    if (port === `${socket.localPort}` && isLoopback(name)) return isLoopback(socket.remoteAddress ?? '');
    return host === headers.host?.toLowerCase() && host !== this.#publicUrl?.host;
  }

  #cameThroughProxy({ headers }: IncomingMessage): boolean {
    if (Object.keys(headers).some(isForwardingHeader)) return true;
    const { host = 'localhost' } = headers;
    // A request for one of the machine's outside names that arrives from loopback was relayed.
    if (!isLoopback(nameOf(host)) && nameOf(host) !== this.options.hostname.toLowerCase()) return true;
    const url = this.#publicUrl;
    return (
      url !== undefined && (isLoopback(url.hostname) ? host.toLowerCase() === url.host : nameOf(host) === url.hostname)
    );
  }
}

function bearerOf({ headers }: IncomingMessage): string | undefined {
  return /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
}
