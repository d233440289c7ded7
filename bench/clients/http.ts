// As little of an HTTP client as will do, so that the figures are the daemon's.

import { Agent, type IncomingHttpHeaders, type IncomingMessage, type RequestOptions, request } from 'node:http';

export interface Endpoint {
  port: number;
  token: string;
  headers?: Record<string, string>;
}

const keepAlive = new Agent({ keepAlive: true, noDelay: true });

function send({ port, token, headers }: Endpoint, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  const all = { authorization: `Bearer ${token}`, ...headers, ...options.headers };
  return new Promise((resolve, reject) => {
    const accept = (response: IncomingMessage): void => {
      response.setEncoding('utf8').on('error', () => {});
      if (Number(response.statusCode) < 300) resolve(response);
      else
        response.once('data', (text) => reject(new Error(`${options.path} answered ${response.statusCode}: ${text}`)));
    };
    request({ ...options, host: '127.0.0.1', port, headers: all }, accept)
      .on('error', reject)
      .end(body);
  });
}

export async function call(
  endpoint: Endpoint,
  route: string,
  body?: object,
): Promise<{ text: string; headers: IncomingHttpHeaders }> {
  const [method, path] = route.split(' ');
  const options = { method, path, agent: keepAlive, headers: body ? { 'content-type': 'application/json' } : {} };
  const response = await send(endpoint, options, body && JSON.stringify(body));
  let text = '';
  return new Promise((resolve) => {
    response.on('data', (part) => {
      text += part;
    });
    response.on('close', () => resolve({ text, headers: response.headers }));
  });
}

export const openStream = (endpoint: Endpoint, path: string, headers = {}): Promise<IncomingMessage> =>
  send(endpoint, { path, agent: false, headers: { accept: 'text/event-stream', ...headers } });

/** Passes on each whole line of a stream of text. */
export function onLines(stream: NodeJS.ReadableStream, onLine: (line: string) => void): void {
  let rest = '';
  stream.on('data', (text: string) => {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines) onLine(line);
  });
}

export const onEvents = (stream: IncomingMessage, onData: (json: string) => void): void =>
  onLines(stream, (line) => line.startsWith('data: ') && onData(line.slice('data: '.length)));
