import { randomUUID } from 'node:crypto';
import type { Feed, Subscription } from '../../sessions/interface.ts';
import { CALL_SILENCE_MS, type OpenedStream, type ReplyKind, type StreamMessage } from '../messages.ts';

/** How much a stream holds for its hub. Past that its reader waits, and catches up from disk. */
const MAX_UNSENT_BYTES = 256 * 1024;

export type Reply = (kind: ReplyKind, body: Buffer) => void;

const NOTHING = Buffer.alloc(0);

/** A feed that a hub pulls. Pulls are counted, so one that is repeated gets the same frames, and none is skipped. */
class PulledStream {
  heardAt = Date.now();
  readonly subscription: Subscription;
  #unsent: Buffer[] = [];
  #unsentBytes = 0;
  #ended = false;
  #sent: { count: number; kind: ReplyKind; frames: Buffer } = { count: 0, kind: 'frames', frames: NOTHING };
  #waiting: Reply | undefined;

  constructor(feed: Feed) {
    this.subscription = feed.open({
      write: ({ bytes }) => {
        this.#unsent.push(bytes);
        this.#unsentBytes += bytes.length;
        this.#answer();
        return this.#unsentBytes < MAX_UNSENT_BYTES;
      },
      end: () => {
        this.#ended = true;
        this.#answer();
      },
    });
  }

  pull(count: number, reply: Reply): void {
    if (count === this.#sent.count) reply(this.#sent.kind, this.#sent.frames);
    if (count !== this.#sent.count + 1) return;
    const wasFull = this.#unsentBytes >= MAX_UNSENT_BYTES;
    this.#waiting = reply;
    this.#answer();
    if (wasFull) this.subscription.resume();
  }

  #answer(): void {
    const reply = this.#waiting;
    if (!reply || (this.#unsent.length === 0 && !this.#ended)) return;
    const kind = this.#ended ? 'last-frames' : 'frames';
    this.#sent = { count: this.#sent.count + 1, kind, frames: Buffer.concat(this.#unsent) };
    this.#waiting = undefined;
    this.#unsent = [];
    this.#unsentBytes = 0;
    reply(kind, this.#sent.frames);
  }
}

/** The streams that this node serves to hubs. */
export class PulledStreams {
  readonly #streams = new Map<string, PulledStream>();

  open(feed: Feed): OpenedStream {
    const streamId = randomUUID();
    this.#streams.set(streamId, new PulledStream(feed));
    return { streamId, epoch: feed.epoch, lastEventId: feed.lastEventId };
  }

  handle(message: StreamMessage, reply: Reply): void {
    const stream = this.#streams.get(message.streamId);
    if (stream) stream.heardAt = Date.now();
    if (message.kind === 'close') this.#close(message.streamId);
    if (message.kind !== 'pull') return;
    if (stream) stream.pull(message.count, reply);
    else reply('last-frames', NOTHING);
  }

  /** Closes those whose hub has gone. */
  sweep(): void {
    for (const [id, { heardAt }] of this.#streams) if (heardAt < Date.now() - CALL_SILENCE_MS) this.#close(id);
  }

  #close(streamId: string): void {
    this.#streams.get(streamId)?.subscription.close();
    this.#streams.delete(streamId);
  }
}
