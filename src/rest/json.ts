import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { AssentError } from '../protocol/errors.ts';
import { parseJson } from '../protocol/json.ts';
import { MAX_BODY_BYTES } from '../protocol/limits.ts';

const utf8 = new TextDecoder();

const tooLarge = (): AssentError =>
  new AssentError('body_too_large', `A request body may be ${MAX_BODY_BYTES} bytes.`, { limit: MAX_BODY_BYTES });

function readBytes(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return reject(tooLarge());
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(tooLarge());
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', () =>
      reject(new AssentError('invalid_request', 'The connection closed before the body ended.')),
    );
  });
}

/** Undefined for an empty body. */
export async function readJson(request: IncomingMessage): Promise<unknown> {
  const bytes = await readBytes(request);
  if (bytes.length === 0) return undefined;
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new AssentError('unsupported_media_type', 'Send the body as JSON, with `Content-Type: application/json`.');
  }
  return parseJson(utf8.decode(bytes));
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  const text = JSON.stringify(body);
  response.writeHead(status, {
    'content-type': 'application/json; charset=utf-8',
    'content-length': Buffer.byteLength(text),
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...headers,
  });
  response.end(text);
}

const HEADERS_BY_STATUS: Record<number, OutgoingHttpHeaders> = {
  401: { 'www-authenticate': 'Bearer' },
  429: { 'retry-after': '60' },
  503: { 'retry-after': '5' },
};

export function sendError(response: ServerResponse, error: AssentError): void {
  sendJson(response, error.status, error, HEADERS_BY_STATUS[error.status]);
}
