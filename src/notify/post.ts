import { type OutgoingHttpHeaders, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { VERSION } from '../protocol/version.ts';

const ATTEMPT_TIMEOUT_MS = 15_000;

export interface Reply {
  /** Undefined if there was no answer. */
  status?: number | undefined;
  /** What happened, in words that hold neither the URL nor anything that the receiver wrote. */
  description: string;
  retryAfterMs?: number | undefined;
}

function delayIn(retryAfter = ''): number | undefined {
  const delay = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return delay > 0 ? delay : undefined;
}

/** One attempt. It follows no redirect and reads no body, so a receiver can neither steer nor flood the daemon. */
export function post(
  url: string,
  headers: OutgoingHttpHeaders,
  body: string | Buffer,
  signal: AbortSignal,
): Promise<Reply> {
  const target = new URL(url);
  const send = target.protocol === 'https:' ? requestHttps : requestHttp;
  return new Promise((resolve) => {
    const request = send(target, {
      method: 'POST',
      headers: { ...headers, 'user-agent': `assent/${VERSION}` },
      signal,
    });
    const finish = (reply: Reply): void => {
      clearTimeout(timer);
      request.destroy();
      resolve(reply);
    };
    const timer = setTimeout(() => finish({ description: 'no answer in time' }), ATTEMPT_TIMEOUT_MS);
    request.on('response', ({ statusCode: status, headers: received }) =>
      finish({ status, description: `HTTP ${status}`, retryAfterMs: delayIn(received['retry-after']) }),
    );
    request.on('error', ({ code }: NodeJS.ErrnoException) => finish({ description: code ?? 'a network error' }));
    request.end(body);
  });
}
