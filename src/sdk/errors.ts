import { isObject } from '../protocol/acp.ts';
import { AssentError, ERRORS, type ErrorCode, messageOf } from '../protocol/errors.ts';

/** The daemon's own error or, from a proxy in front of it, `unreachable`. */
export function errorFrom(status: number, text: string): AssentError {
  try {
    const body: unknown = JSON.parse(text);
    if (isObject(body) && typeof body.error === 'string' && typeof body.code === 'string') {
      const { error, code, errorKind: _, ...details } = body;
      return new AssentError(Object.hasOwn(ERRORS, code) ? (code as ErrorCode) : 'internal_error', error, details);
    }
  } catch {
    // Not JSON, so not from the daemon.
  }
  return new AssentError('unreachable', `Something other than the daemon answered, with HTTP status ${status}.`, {
    status,
  });
}

export function unreachable(url: string, error: unknown): AssentError {
  if (error instanceof AssentError) return error;
  const cause = messageOf((error as Error).cause ?? error);
  return new AssentError('unreachable', `Cannot reach the daemon at ${url || 'this address'} (${cause}).`);
}
