import { MAX_STALLED_BYTES } from '../protocol/limits.ts';

/** A stream that has been full for less than this is only busy. */
const GRACE_MS = 1000;
/** A reader that takes nothing for this long is dropped. */
const MAX_STALL_MS = 5 * 60_000;

/** Told apart by identity. */
type Frames = { length: number };

interface Stream {
  destroy(): void;
}

/**
 * The responses whose sockets are full, and the memory that they hold on to. Past `maxBytes`, those that have been
 * stalled longest are dropped. They lose nothing, since they can ask again or come back with their cursors.
 */
export class Stalls {
  /** Oldest first. */
  readonly #stalled = new Map<Stream, { since: number; unsent: Frames[] }>();
  /** Readers share the buffer of a live batch, so it counts once. */
  readonly #holders = new Map<Frames, number>();
  #bytes = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly maxBytes: number) {}

  has(stream: Stream): boolean {
    return this.#stalled.has(stream);
  }

  add(stream: Stream, frames: Frames, now = Date.now()): void {
    const stall = this.#stalled.get(stream) ?? { since: now, unsent: [] };
    this.#stalled.set(stream, stall);
    stall.unsent.push(frames);
    const holders = this.#holders.get(frames) ?? 0;
    this.#holders.set(frames, holders + 1);
    if (holders === 0) this.#bytes += frames.length;
    this.dropOverdue(now);
    this.#watch();
  }

  delete(stream: Stream): void {
    for (const frames of this.#stalled.get(stream)?.unsent ?? []) {
      const others = (this.#holders.get(frames) ?? 1) - 1;
      if (others > 0) this.#holders.set(frames, others);
      else if (this.#holders.delete(frames)) this.#bytes -= frames.length;
    }
    this.#stalled.delete(stream);
  }

  dropOverdue(now = Date.now()): void {
    for (const [stream, { since }] of this.#stalled) {
      if (now - since <= (this.#bytes > this.maxBytes ? GRACE_MS : MAX_STALL_MS)) return;
      this.delete(stream);
      stream.destroy();
    }
  }

  #watch(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.dropOverdue();
      if (this.#stalled.size > 0) this.#watch();
    }, GRACE_MS).unref();
  }
}

/** One for the process, whose memory it guards. */
export const stalls = new Stalls(MAX_STALLED_BYTES);
