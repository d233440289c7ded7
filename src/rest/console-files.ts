import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { AssentError } from '../protocol/errors.ts';
import type { Exchange, HttpServer } from './server.ts';

const FOLDER = new URL('console/', import.meta.url);

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.webmanifest': 'application/manifest+json',
  '.svg': 'image/svg+xml',
  '.png': 'image/png',
};

/** Best first. The build writes these beside each text file. */
const ENCODINGS = [
  { encoding: 'br', suffix: '.br' },
  { encoding: 'gzip', suffix: '.gz' },
];

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect', 'manifest', 'worker'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': CONTENT_SECURITY_POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  // With `no-referrer`, browsers may send `Origin: null` on the console's own writes.
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  vary: 'accept-encoding',
};

const UNHASHED_FILES = { '/': 'index.html', '/sw.js': 'sw.js', '/manifest.webmanifest': 'manifest.webmanifest' };

async function readFiles(): Promise<Map<string, Buffer>> {
  const names = await readdir(FOLDER);
  return new Map(await Promise.all(names.map(async (name) => [name, await readFile(new URL(name, FOLDER))] as const)));
}

/** The only routes besides /health that need no credential. A name is looked up in a list, and never becomes a path. */
export function addConsoleFiles(server: HttpServer): void {
  let files: Map<string, Buffer> | undefined;

  async function send({ request, response }: Exchange, name: string, cacheControl: string): Promise<void> {
    files ??= await readFiles();
    const accepted = request.headers['accept-encoding']?.toString().split(/\s*,\s*/) ?? [];
    const packed = ENCODINGS.find(({ encoding, suffix }) => accepted.includes(encoding) && files?.has(name + suffix));
    const [type, body] = [TYPES[extname(name)], files.get(name + (packed?.suffix ?? ''))];
    if (!type || !body) throw new AssentError('route_not_found', 'The console has no such file.');
    response.writeHead(200, {
      ...HEADERS,
      'content-type': type,
      'content-length': body.length,
      'cache-control': cacheControl,
      ...(packed && { 'content-encoding': packed.encoding }),
    });
    response.end(body);
  }

  for (const method of ['GET', 'HEAD'] as const) {
    for (const [path, name] of Object.entries(UNHASHED_FILES) as [`/${string}`, string][]) {
      server.route(`${method} ${path}`, (exchange) => send(exchange, name, 'no-cache'));
    }
    server.route(`${method} /assets/:name`, (exchange) =>
      send(exchange, String(exchange.parameters.name), 'public, max-age=31536000, immutable'),
    );
  }
}
