import { MAX_RATE_KEYS, RATE_WINDOW_MS } from '../protocol/limits.ts';

const EVERYONE_ELSE = '*';

/** Counts occurrences by key within a window that opens with the first of them. */
export class RateLimit {
  readonly #counts = new Map<string, number>();
  #timer: NodeJS.Timeout | undefined;

  /** `onExcess` hears, as a window ends, how far each key went past the limit. */
  constructor(
    private readonly limit: number,
    private readonly onExcess: (key: string, excess: number) => void = () => {},
  ) {}

  /** Counts one, and returns whether it is within the limit. */
  admit(key: string): boolean {
    this.#timer ??= setTimeout(() => this.endWindow(), RATE_WINDOW_MS).unref();
    const bucket = this.#counts.has(key) || this.#counts.size < MAX_RATE_KEYS ? key : EVERYONE_ELSE;
    const count = (this.#counts.get(bucket) ?? 0) + 1;
    this.#counts.set(bucket, count);
    return count <= this.limit;
  }

  endWindow(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [key, count] of this.#counts) if (count > this.limit) this.onExcess(key, count - this.limit);
    this.#counts.clear();
  }
}
