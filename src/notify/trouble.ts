import type { Log } from '../protocol/log.ts';

const REPEAT_AFTER_MS = 10 * 60_000;

/** Tells the operator of failing deliveries, without filling the log when a receiver stays down. */
export class TroubleLog {
  readonly #recent = new Set<string>();

  constructor(private readonly log: Log) {}

  warn(message: string): void {
    if (this.#recent.has(message)) return;
    this.#recent.add(message);
    setTimeout(() => this.#recent.delete(message), REPEAT_AFTER_MS).unref();
    this.log('warn', message);
  }
}
