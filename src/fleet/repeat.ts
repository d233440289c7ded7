import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';

const RETRY_MS = 500;

/** Runs `step` again and again until the signal aborts. Of a run of failures, only the first is logged. */
export async function repeat(
  { what, everyMs, signal, log }: { what: string; everyMs: number; signal: AbortSignal; log: Log },
  step: () => unknown,
): Promise<void> {
  for (let failing = false; !signal.aborted; ) {
    try {
      await step();
      failing = false;
    } catch (error) {
      if (!failing && !signal.aborted)
        log('warn', `Cannot ${what} for now (${messageOf(error)}). It will be tried again.`);
      failing = true;
    }
    await sleep(failing ? RETRY_MS : everyMs, undefined, { ref: false });
  }
}
