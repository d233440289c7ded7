import { AssentError, messageOf } from '../../protocol/errors.ts';
import { CALL_SILENCE_MS, type ReplyKind } from '../messages.ts';
import type { Reply } from './streams.ts';

const MAX_REMEMBERED_BYTES = 256 * 1024 * 1024;

interface Call {
  heardAt: number;
  /** Until its statement expires, a repeat of the call would be taken for a new one. */
  expiresAt: number;
  hangUp?: AbortController;
  answer?: [ReplyKind, Buffer];
}

export const errorBody = (error: unknown): Buffer =>
  Buffer.from(
    JSON.stringify(error instanceof AssentError ? error : new AssentError('internal_error', messageOf(error))),
  );

/** Runs each of a hub's calls once, however often the hub repeats it for want of an answer. */
export class OnceOnlyCalls {
  readonly #calls = new Map<string, Call>();
  #rememberedBytes = 0;

  /** Returns false if the call is new. */
  repeat(id: string, reply: Reply): boolean {
    const call = this.#calls.get(id);
    if (call) call.heardAt = Date.now();
    if (call?.answer) reply(...call.answer);
    return call !== undefined;
  }

  /** The answer to a call that only reads is not kept: it can be worked out again. */
  async run(
    { id, expiresAt, onlyReads }: { id: string; expiresAt: number; onlyReads: boolean },
    task: (hangUp: () => AbortSignal) => Promise<unknown>,
    reply: Reply,
  ): Promise<void> {
    if (!onlyReads && this.#rememberedBytes > MAX_REMEMBERED_BYTES) {
      throw new AssentError('limit_exceeded', 'The node has too many recent answers to keep. Try again shortly.');
    }
    const call: Call = { heardAt: Date.now(), expiresAt };
    this.#calls.set(id, call);
    const hangUp = (): AbortSignal => {
      call.hangUp ??= new AbortController();
      return call.hangUp.signal;
    };
    const answer: Call['answer'] = await task(hangUp).then(
      (result) => ['result', Buffer.from(JSON.stringify(result ?? null))],
      (error: unknown) => ['error', errorBody(error)],
    );
    reply(...answer);
    if (onlyReads) this.#calls.delete(id);
    else {
      Object.assign(call, { answer, heardAt: Date.now() });
      this.#rememberedBytes += answer[1].length;
    }
  }

  hangUp(id: string): void {
    this.#calls.get(id)?.hangUp?.abort();
  }

  sweep(): void {
    const now = Date.now();
    for (const [id, { heardAt, expiresAt, answer, hangUp }] of this.#calls) {
      if (heardAt > now - CALL_SILENCE_MS) continue;
      if (!answer) hangUp?.abort();
      else if (expiresAt < now) {
        this.#calls.delete(id);
        this.#rememberedBytes -= answer[1].length;
      }
    }
  }
}
