import { type IncomingHttpHeaders, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';

export interface RawOptions {
  /** Sent as JSON, unless it is a string. */
  body?: unknown;
  headers?: Record<string, string>;
  /** In place of the daemon's own. Null sends none. */
  token?: string | null;
  ca?: Buffer;
}

export interface RawReply {
  status: number;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into whatever came back
  body: any;
}

/** One request as written, with the headers that `fetch` would not send. A stream is closed once its headers are in. */
export function raw(daemon: { url: string; token?: string }, route: string, options: RawOptions = {}) {
  const [method, path] = route.split(' ');
  const { body, token = daemon.token, ca } = options;
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body !== undefined && { 'content-type': 'application/json' }),
    ...options.headers,
  };
  return new Promise<RawReply>((resolve, reject) => {
    const request = (ca ? tlsRequest : plainRequest)(daemon.url, { method, path, headers, ca }, async (response) => {
      const isJson = response.headers['content-type']?.startsWith('application/json');
      const text = isJson ? Buffer.concat(await response.toArray()).toString() : '';
      resolve({ status: response.statusCode, headers: response.headers, body: text ? JSON.parse(text) : undefined });
      request.destroy();
    });
    request.on('error', reject).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
}
