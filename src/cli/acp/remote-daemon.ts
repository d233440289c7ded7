import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call, CallOptions } from '../../acp/peer.ts';
import type { JsonObject } from '../../protocol/acp.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { DaemonEvent } from '../../protocol/events.ts';
import type { Log } from '../../protocol/log.ts';
import type { Input, OperationName } from '../../protocol/operations/index.ts';
import { type AssentClient, createClient } from '../../sdk/client.ts';
import { EventBatch, frameOf } from '../../sessions/events/batch.ts';
import type { Feed, Sink, Subscription } from '../../sessions/interface.ts';
import type { TargetOptions } from '../arguments.ts';
import { findTarget } from '../connect.ts';

/** How long a call waits for a daemon that was there to come back. */
const RESTART_PATIENCE_MS = 30_000;
const RETRY_MS = 200;

const batchOf = (event: DaemonEvent): EventBatch =>
  new EventBatch(Buffer.from(frameOf(event.id, event.type, JSON.stringify(event))));

const codeOf = (error: unknown): string | undefined => (error instanceof AssentError ? error.code : undefined);

/** The daemon's operations over REST, in the form that an ACP connection calls them, bridging restarts. */
export class RemoteDaemon {
  readonly #client: AssentClient;
  /** A daemon that is known by its URL may be on another machine, where the editor's folder means nothing. */
  readonly #isElsewhere: boolean;
  #wasReached = false;
  #gaveUp = false;

  constructor(
    options: TargetOptions,
    private readonly log: Log,
  ) {
    const target = findTarget(options);
    this.#client = createClient(target);
    this.#isElsewhere = options.url !== undefined || target.stateDir === undefined;
  }

  readonly call = ((name, input, options = {}) =>
    name === 'followSession'
      ? Promise.resolve(this.#feed(input as Input<'followSession'>, options))
      : this.#send(name, input as JsonObject, options)) as Call;

  /** From now on a call is tried only once. */
  giveUp(): void {
    this.#gaveUp = true;
  }

  async #send(name: OperationName, input: JsonObject, options: CallOptions): Promise<unknown> {
    const method = this.#client[name] as (input: JsonObject, options: object) => Promise<unknown>;
    const idempotencyKey = randomUUID();
    for (const deadline = Date.now() + RESTART_PATIENCE_MS; ; await sleep(RETRY_MS)) {
      try {
        const result = await method(input, { ...options, idempotencyKey });
        this.#wasReached = true;
        return result;
      } catch (error) {
        const code = codeOf(error);
        if (code === 'workspace_mismatch' && this.#isElsewhere && input.cwd !== undefined) {
          return this.#send(name, { ...input, cwd: undefined }, options);
        }
        const isAway = code === 'unreachable' || code === 'shutting_down';
        if (!isAway || !this.#wasReached || this.#gaveUp || Date.now() > deadline) throw error;
      }
    }
  }

  #feed(input: Input<'followSession'>, { clientId }: CallOptions): Feed {
    const open = (sink: Sink): Subscription => {
      const closed = new AbortController();
      const { signal } = closed;
      let wake = (): void => {};
      const pump = async (): Promise<void> => {
        for await (const event of this.#client.followSession(input, { clientId, signal })) {
          if (signal.aborted || sink.write(batchOf(event))) continue;
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
      };
      pump()
        .catch((error: unknown) => {
          const data = { error: messageOf(error), code: codeOf(error) ?? 'internal_error' };
          this.log('error', data.error);
          if (!signal.aborted) sink.write(EventBatch.unstored([{ type: 'stream_error', data }]));
        })
        .finally(() => signal.aborted || sink.end());
      const close = (): void => {
        closed.abort();
        wake();
      };
      return { resume: () => wake(), close };
    };
    return { epoch: input.epoch ?? '', open };
  }
}
