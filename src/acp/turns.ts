import type { JsonObject } from '../protocol/acp.ts';
import { AssentError, ERRORS, type ErrorCode } from '../protocol/errors.ts';
import type { EventData } from '../protocol/events.ts';
import type { Reply } from './jsonrpc.ts';
import type { Call } from './peer.ts';
import type { Seat } from './seat.ts';

type Ending = EventData['turn_complete' | 'turn_error'];

function conclude(reply: Reply, ending: Ending): void {
  if ('stopReason' in ending) reply.succeed({ stopReason: ending.stopReason });
  else if (ending.code === 'session_closed') reply.succeed({ stopReason: 'cancelled' });
  else reply.fail(new AssentError(ending.code in ERRORS ? (ending.code as ErrorCode) : 'agent_error', ending.message));
}

/** The daemon queues a prompt and returns; ACP answers it when its turn ends. This holds the replies meanwhile. */
export class Turns {
  readonly #replies = new Map<string, Reply>();
  readonly #submissions = new Set<Promise<unknown>>();
  /** A short turn can end before the call that queued it has returned its id. */
  readonly #endedEarly = new Map<string, Ending>();
  #failure: unknown;

  constructor(private readonly seat: Seat) {}

  async prompt(input: JsonObject, call: Call, reply: Reply): Promise<void> {
    const submission = call('prompt', input, this.seat.as);
    this.#submissions.add(submission);
    try {
      const { promptId } = await submission;
      const ending = this.#endedEarly.get(promptId);
      if (ending) conclude(reply, ending);
      else if (this.#failure) reply.fail(this.#failure);
      else this.#replies.set(promptId, reply);
    } finally {
      this.#submissions.delete(submission);
      if (this.#submissions.size === 0) this.#endedEarly.clear();
    }
  }

  /** A cancel waits for this, so that it cannot overtake the prompt that it is meant for. */
  async submitted(): Promise<void> {
    await Promise.allSettled(this.#submissions);
  }

  end(ending: Ending): void {
    const reply = this.#replies.get(ending.promptId);
    this.#replies.delete(ending.promptId);
    if (reply) conclude(reply, ending);
    else if (this.#submissions.size > 0) this.#endedEarly.set(ending.promptId, ending);
  }

  failAll(error: unknown): void {
    this.#failure = error;
    for (const reply of this.#replies.values()) reply.fail(error);
    this.#replies.clear();
  }
}
