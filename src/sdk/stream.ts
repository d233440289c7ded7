import { createParser } from 'eventsource-parser';
import type { JsonObject } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import type { DaemonEvent } from '../protocol/events.ts';
import { errorFrom } from './errors.ts';
import { type CallOptions, type ClientOptions, send } from './http.ts';
import { Recap } from './recap.ts';

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 3000;
/** The daemon sends a heartbeat every 15 s, so a link this quiet is dead. */
const SILENCE_MS = 40_000;

export type ConnectionState = 'connected' | 'reconnecting';

export interface StreamOptions extends CallOptions {
  onState?(state: ConnectionState, cause?: unknown): void;
}

const isFinal = (error: unknown): boolean => error instanceof AssentError && error.status < 500 && error.status !== 429;

function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    signal?.addEventListener('abort', done);
  });
}

/**
 * Yields a stream's events, and reconnects from its cursor whenever the link drops. It ends when the session closes or
 * the signal aborts, and throws only if the daemon refuses it.
 */
export async function* follow(
  client: ClientOptions,
  name: 'followSession' | 'followPending',
  input: JsonObject,
  { onState, signal, ...options }: StreamOptions,
): AsyncGenerator<DaemonEvent, void> {
  const position = { ...input };
  let recap = name === 'followSession' && input.after === undefined ? new Recap(input.sessionId) : undefined;
  for (let failures = 0; !signal?.aborted; ) {
    const link = new AbortController();
    const hangUp = (): void => link.abort();
    signal?.addEventListener('abort', hangUp);
    let watchdog = setTimeout(hangUp, SILENCE_MS);
    let last: DaemonEvent | undefined;
    let cause: unknown;
    try {
      const linked = { ...options, signal: link.signal };
      const resumes = position.after !== undefined;
      if (resumes) recap?.expect(JSON.parse(await (await send(client, 'listPending', {}, linked)).text()));
      const { status, headers, body } = await send(client, name, position, linked);
      if (!headers.get('content-type')?.startsWith('text/event-stream')) throw errorFrom(status, '');
      const epoch = headers.get('x-qwen-event-epoch') ?? undefined;
      position.after ??= headers.get('x-assent-last-event-id') ?? undefined;
      position.epoch ??= epoch;
      onState?.('connected');

      const arrived: string[] = [];
      const parser = createParser({ onEvent: ({ data }) => arrived.push(data) });
      const decoder = new TextDecoder();
      const reader = body?.getReader();
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        clearTimeout(watchdog);
        parser.feed(decoder.decode(chunk.value, { stream: true }));
        for (const data of arrived.splice(0)) {
          last = JSON.parse(data) as DaemonEvent;
          if (last.id !== undefined) position.after = last.id;
          if (last.type === 'state_resync_required')
            Object.assign(position, { after: last.data.earliestAvailableId - 1, epoch });
          if (last.type !== 'stream_error') failures = 0;
          recap?.note(last);
          const replayIsOver = last.type === 'replay_complete';
          if (replayIsOver) yield* recap?.missed() ?? [];
          if (replayIsOver || (!resumes && last.id !== undefined)) recap = undefined;
          yield last;
          if (signal?.aborted) return;
        }
        watchdog = setTimeout(hangUp, SILENCE_MS);
      }
    } catch (error) {
      if (isFinal(error)) throw error;
      cause = error;
    } finally {
      clearTimeout(watchdog);
      signal?.removeEventListener('abort', hangUp);
      hangUp();
    }
    if (signal?.aborted || last?.type === 'session_closed') return;
    onState?.('reconnecting', cause);
    // The jitter keeps a crowd that lost its daemon from coming back all at once.
    await pause(Math.min(FIRST_RETRY_MS * 2 ** failures++, MAX_RETRY_MS) * (0.5 + Math.random() / 2), signal);
  }
}
