import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Fetch, FetchInit } from '../../sdk/http.ts';

/** Longer than the daemon's slowest answer (a shell command) and than the gap between a stream's heartbeats. */
const MAX_SILENCE_MS = 150_000;

function responseOf(message: IncomingMessage): Awaited<ReturnType<Fetch>> {
  return {
    status: message.statusCode ?? 0,
    headers: { get: (name) => message.headers[name]?.toString() ?? null },
    text: () =>
      new Promise((resolve, reject) => {
        const chunks: Buffer[] = [];
        message.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
        message.on('end', () => resolve(Buffer.concat(chunks).toString()));
      }),
    body: {
      getReader() {
        const chunks = message[Symbol.asyncIterator]();
        return { read: () => chunks.next().then(({ done = false, value }) => ({ done, value })) };
      },
    },
  };
}

const trustingOnly = (ca: string): RequestOptions => ({
  ca,
  allowPartialTrustChain: true,
  checkServerIdentity: () => undefined,
});

/** The global `fetch` takes longer to load than a whole command should. This one follows no redirects. */
export const nodeFetch = (url: string, { body, ...init }: FetchInit, certificate?: string): ReturnType<Fetch> =>
  new Promise((resolve, reject) => {
    // An `import` of these would read every export, and so load the global `fetch`'s code after all.
    const { request } = process.getBuiltinModule(
      url.startsWith('https:') ? 'node:https' : 'node:http',
    ) as typeof import('node:http');
    const options = { ...init, ...(certificate && trustingOnly(certificate)), timeout: MAX_SILENCE_MS };
    const outgoing = request(url, options, (message) => resolve(responseOf(message)));
    outgoing.on('timeout', () => outgoing.destroy(new Error('it does not answer')));
    outgoing.on('error', reject).end(body);
  });
