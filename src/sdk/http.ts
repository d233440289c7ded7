import type { JsonObject } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import type { OperationName } from '../protocol/operations/index.ts';
import { errorFrom, unreachable } from './errors.ts';
import { ROUTES } from './routes.gen.ts';

export interface FetchInit {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

/** As much of `fetch` as the SDK uses. */
export type Fetch = (
  url: string,
  init: FetchInit,
) => Promise<{
  status: number;
  headers: { get(name: string): string | null };
  text(): Promise<string>;
  body: { getReader(): { read(): Promise<{ done: boolean; value?: Uint8Array | undefined }> } } | null;
}>;

export interface ClientOptions {
  /** Such as `http://127.0.0.1:4170`. Empty in a page that the daemon serves. */
  url: string;
  token?: string | undefined;
  /** Sent with every call. */
  headers?: Record<string, string>;
  fetch?: Fetch;
}

export interface CallOptions {
  /** The `clientId` that attaching to the session returned. */
  clientId?: string | undefined;
  /** Makes a prompt or a shell command safe to send again. */
  idempotencyKey?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** Makes one operation's request, and throws an `AssentError` unless the daemon accepts it. */
export async function send(
  client: ClientOptions,
  name: OperationName,
  input: JsonObject,
  { clientId, idempotencyKey, signal }: CallOptions,
): ReturnType<Fetch> {
  const given = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const [method = '', template = ''] = ROUTES[name].split(' ');
  const path = template.replace(/:(\w+)/g, (_, key: string) => {
    const value = String(given.get(key) ?? '');
    // A URL drops these, which would turn the call into one of another route.
    if (/^\.{0,2}$/.test(value)) throw new AssentError('invalid_request', `${key}: expected an id`, { field: key });
    given.delete(key);
    return encodeURIComponent(value);
  });
  const query =
    method === 'POST'
      ? ''
      : `${new URLSearchParams([...given].map(([key, value]): [string, string] => [key, `${value}`]))}`;
  const init: FetchInit = {
    method,
    headers: {
      ...client.headers,
      ...(client.token && { authorization: `Bearer ${client.token}` }),
      ...(clientId && { 'x-qwen-client-id': clientId }),
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
      ...(method === 'POST' && { 'content-type': 'application/json' }),
    },
    ...(method === 'POST' && { body: JSON.stringify(Object.fromEntries(given)) }),
    ...(signal && { signal }),
  };
  const { url, fetch: request = fetch } = client;
  const response = await request(`${url.replace(/\/$/, '')}${path}${query && `?${query}`}`, init).catch(
    (error: unknown) => {
      throw signal?.aborted ? error : unreachable(url, error);
    },
  );
  if (response.status >= 300) throw errorFrom(response.status, await response.text().catch(() => ''));
  return response;
}
