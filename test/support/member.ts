import { expect, onTestFinished } from 'vitest';
import type { AssentClient, DaemonEvent, EventData, EventType, Input, Output } from '../../src/sdk/index.ts';
import type { Step } from './steps.ts';

export const scriptOf = (steps: Step[]) => [{ type: 'text', text: JSON.stringify(steps) }];

/** The text of an agent's chunk, if the event is one. */
export function agentText({ type, data }: DaemonEvent): string | undefined {
  const update = type === 'session_update' ? data.update : undefined;
  return update?.sessionUpdate === 'agent_message_chunk' ? (update.content as { text: string }).text : undefined;
}

/** Collects a stream's events until the test ends. */
export class Watcher {
  readonly events: DaemonEvent[] = [];
  /** Resolves when the stream is over, with the error that ended it, if any. */
  ended: Promise<unknown> = Promise.resolve();
  readonly #taken = new Set<DaemonEvent>();
  readonly #abort = new AbortController();

  static open(
    follow: (options: { signal: AbortSignal; onState(): void }) => AsyncIterable<DaemonEvent>,
  ): Promise<Watcher> {
    const watcher = new Watcher();
    onTestFinished(() => watcher.close());
    return new Promise((resolve, reject) => {
      const collect = async () => {
        const options = { signal: watcher.#abort.signal, onState: () => resolve(watcher) };
        for await (const event of follow(options)) watcher.events.push(event);
      };
      watcher.ended = collect().catch((error) => {
        reject(error);
        return error;
      });
    });
  }

  /** The first event of this type that no earlier call returned. */
  async next<Type extends EventType>(type: Type): Promise<DaemonEvent & { data: EventData[Type] }> {
    const find = () => this.events.find((event) => event.type === type && !this.#taken.has(event));
    await expect.poll(find, { message: `a ${type} event` }).toBeDefined();
    const event = find() as DaemonEvent & { data: EventData[Type] };
    this.#taken.add(event);
    return event;
  }

  /** Waits for the next turn to complete, and returns the last thing that the scripted agent reported in it. */
  async report() {
    const end = this.events.indexOf(await this.next('turn_complete'));
    const said = this.events.slice(0, end).map(agentText);
    return JSON.parse(said.findLast((text) => text?.startsWith('{')) ?? 'null');
  }

  close(): void {
    this.#abort.abort();
  }
}

/** A client that is attached to a session. */
export class Member {
  readonly sessionId: string;
  readonly publicClientId: string;
  /** The call options that identify it. */
  readonly as: { clientId: string };

  constructor(
    readonly api: AssentClient,
    { sessionId, clientId, publicClientId }: Output<'createSession'>,
  ) {
    this.sessionId = sessionId;
    this.publicClientId = publicClientId;
    this.as = { clientId };
  }

  static async attach(api: AssentClient, input: Input<'createSession'> = {}): Promise<Member> {
    return new Member(api, await api.createSession(input));
  }

  /** Another client on the same session. */
  async join(api = this.api): Promise<Member> {
    return new Member(api, await api.resumeSession({ sessionId: this.sessionId }));
  }

  watch(after?: number): Promise<Watcher> {
    return Watcher.open((options) =>
      this.api.followSession({ sessionId: this.sessionId, after }, { ...this.as, ...options }),
    );
  }

  prompt(...steps: Step[]): Promise<Output<'prompt'>> {
    return this.api.prompt({ sessionId: this.sessionId, prompt: scriptOf(steps) }, this.as);
  }

  /** Makes the agent ask once, and returns the request's id. */
  async raise(watcher: Watcher, step: Partial<Extract<Step, { ask: string }>> = {}): Promise<string> {
    await this.prompt({ ask: 'git push', ...step });
    return (await watcher.next('permission_request')).data.requestId;
  }

  /** A null option cancels. */
  vote(requestId: string, optionId: string | null, extra: Partial<Input<'vote'>> = {}): Promise<Output<'vote'>> {
    const outcome =
      optionId === null ? ({ outcome: 'cancelled' } as const) : ({ outcome: 'selected', optionId } as const);
    return this.api.vote({ sessionId: this.sessionId, requestId, outcome, ...extra }, this.as);
  }
}
