import { readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { type GateOptions, isLoopback } from '../rest/gate.ts';
import type { Tls } from '../rest/server.ts';
import { DEFAULT_HOSTNAME, DEFAULT_PORT, type ServeOptions } from './options.ts';

export interface Network extends GateOptions {
  port: number;
  tls: Tls | undefined;
}

const invalid = (message: string): AssentError => new AssentError('invalid_settings', message);

function originOf(url: string, flag: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed && /^https?:$/.test(parsed.protocol) && parsed.href === `${parsed.origin}/`) return parsed.origin;
  throw invalid(`${flag} takes a URL with no path, such as https://assent.example.com.`);
}

async function readTls({ tlsCert, tlsKey }: ServeOptions): Promise<Tls | undefined> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) throw invalid('--tls-cert and --tls-key go together.');
  try {
    const tls = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
    (await import('node:tls')).default.createSecureContext(tls);
    return tls;
  } catch (error) {
    throw invalid(`--tls-cert and --tls-key must be a PEM certificate and its key: ${messageOf(error)}`);
  }
}

/** Checks how the daemon is to be reached. */
export async function networkFor(options: ServeOptions): Promise<Network> {
  const { port = DEFAULT_PORT, publicUrl, allowOrigin = [] } = options;
  const hostname = (options.hostname ?? DEFAULT_HOSTNAME).replace(/^\[(.*)\]$/, '$1');
  if (!Number.isInteger(port) || port < 0 || port > 65_535) throw invalid('--port takes a number from 0 to 65535.');
  if (hostname === '') throw invalid('--hostname is blank. For every interface, give 0.0.0.0.');
  if (options.auth === false && (!isLoopback(hostname) || publicUrl !== undefined || allowOrigin.includes('*'))) {
    throw invalid(
      '--no-auth is only for loopback: it cannot go with a wider --hostname, --public-url or --allow-origin "*".',
    );
  }
  return {
    port,
    hostname,
    publicUrl: publicUrl === undefined ? undefined : originOf(publicUrl, '--public-url'),
    allowOrigins: allowOrigin.map((origin) => (origin === '*' ? origin : originOf(origin, '--allow-origin'))),
    tls: await readTls(options),
  };
}

/** Where a client on this machine finds the daemon. */
export function localUrl({ hostname, tls }: Network, port: number): string {
  const host = { '0.0.0.0': '127.0.0.1', '::': '::1' }[hostname] ?? hostname;
  return `${tls ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
