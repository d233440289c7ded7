import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { AssentError } from '../protocol/errors.ts';
import { parseJson } from '../protocol/json.ts';
import { MAX_ARRIVING_BODY_BYTES, MAX_BODY_BYTES } from '../protocol/limits.ts';
import { stalls } from './stalls.ts';

/** A body this small counts against no limit, so that a person's uploads cannot keep them from voting. */
const SMALL_BODY_BYTES = 16 * 1024;

const utf8 = new TextDecoder();

const tooLarge = (): AssentError =>
  new AssentError('body_too_large', `A request body may be ${MAX_BODY_BYTES} bytes.`, { limit: MAX_BODY_BYTES });

const tooManyAtOnce = (): AssentError =>
  new AssentError('limit_exceeded', 'Too many large requests of yours are arriving at once. Send them in turn.', {
    limit: MAX_ARRIVING_BODY_BYTES,
  });

/** By person, the bytes of bodies that are still arriving. */
const arriving = new Map<string, number>();

function noteArriving(person: string, bytes: number): number {
  const total = (arriving.get(person) ?? 0) + bytes;
  if (total > 0) arriving.set(person, total);
  else arriving.delete(person);
  return total;
}

function readBytes(request: IncomingMessage, person: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return reject(tooLarge());
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (error?: AssentError): void => {
      request.off('data', take);
      noteArriving(person, -size);
      size = 0;
      const all = chunks.splice(0);
      if (error) reject(error);
      else resolve(Buffer.concat(all));
    };
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      const total = noteArriving(person, chunk.length);
      if (size > MAX_BODY_BYTES) finish(tooLarge());
      else if (total > MAX_ARRIVING_BODY_BYTES && size > SMALL_BODY_BYTES) finish(tooManyAtOnce());
    };
    request.on('data', take).on('end', finish);
    request.on('error', () =>
      finish(new AssentError('invalid_request', 'The connection closed before the body ended.')),
    );
  });
}

/** Undefined for an empty body. While it arrives, it counts against the share of `person`. */
export async function readJson(request: IncomingMessage, person: string): Promise<unknown> {
  const bytes = await readBytes(request, person);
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
  if (text.length <= SMALL_BODY_BYTES || response.destroyed) return;
  stalls.add(response, { length: text.length });
  response.once('close', () => stalls.delete(response));
}

const HEADERS_BY_STATUS: Record<number, OutgoingHttpHeaders> = {
  401: { 'www-authenticate': 'Bearer' },
  429: { 'retry-after': '60' },
  503: { 'retry-after': '5' },
};

export function sendError(response: ServerResponse, error: AssentError): void {
  sendJson(response, error.status, error, HEADERS_BY_STATUS[error.status]);
}
