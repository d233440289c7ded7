import { randomUUID } from 'node:crypto';
import type { AgentSession } from '../agent/session.ts';
import { type ContentBlock, isObject, textOf } from '../protocol/acp.ts';
import type { Actor } from '../protocol/audit.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import type { EventBody, Origin } from '../protocol/events.ts';
import { originOf } from './clients.ts';
import type { Core } from './core.ts';
import type { Session } from './session.ts';

export interface Turn {
  promptId: string;
  origin: Origin;
  sender: Actor;
  prompt: ContentBlock[];
  waited: boolean;
  cancelled?: boolean;
  /** Set once the agent has been given the prompt. */
  agent?: AgentSession;
  graceTimer?: NodeJS.Timeout;
}

/** Some agents take options, such as tools to allow, from a client's `_meta`. */
function withoutMeta({ _meta, ...block }: ContentBlock): ContentBlock {
  const nested = Object.entries(block).flatMap(([key, value]) =>
    isObject(value) ? [[key, { ...value, _meta: undefined }]] : [],
  );
  return { ...block, ...Object.fromEntries(nested) };
}

/** Runs a session's prompts one at a time, in order: agents mishandle a second prompt during a turn. */
export class PromptQueue {
  /** The turn that is running, or else the one that ran last. */
  latest: Turn | undefined;
  readonly #turns: Turn[] = [];

  constructor(
    private readonly core: Core,
    private readonly session: Session,
  ) {}

  get running(): Turn | undefined {
    return this.#turns[0];
  }

  /** Returns the prompt's id. */
  submit(blocks: ContentBlock[], actor: Actor): string {
    const { core, session } = this;
    const sessionId = session.id;
    const limit = core.settings.sessions.maxPendingPrompts;
    if (this.#turns.length >= limit) {
      const message = `${limit} prompts are running or queued. Wait for one to end, or raise sessions.maxPendingPrompts.`;
      throw new AssentError('prompt_queue_full', message, { sessionId, limit, pendingCount: this.#turns.length });
    }
    const prompt = blocks.map(withoutMeta);
    this.#checkSideRoutes(prompt);

    const promptId = randomUUID();
    const origin = { promptId, ...originOf(actor) };
    const turn: Turn = { promptId, origin, sender: actor, prompt, waited: this.#turns.length > 0 };
    this.#turns.push(turn);
    core.store.openWork.put({ kind: 'prompt', id: promptId, sessionId, origin: turn.origin });
    if (session.record.displayName === undefined) session.rename(textOf(prompt));
    if (turn.waited) {
      const data = { sessionId, promptId, text: textOf(prompt), queuedAt: Date.now() };
      session.log.append({ type: 'pending_prompt_added', data }, turn.origin);
    } else void this.#run(turn);
    return promptId;
  }

  cancel(actor: Actor): void {
    const { core, session, running: turn } = this;
    if (turn?.cancelled) return;
    const origin = { promptId: turn?.promptId, ...originOf(actor) };
    session.log.append({ type: 'prompt_cancelled', data: { sessionId: session.id } }, origin);
    if (turn) turn.cancelled = true;
    const agent = turn?.agent;
    // Waiting keeps the order: an approval decided before the cancel reaches the agent before it.
    const tellAgent = (): void => agent?.cancel();
    core.store.journal.settled().then(tellAgent, tellAgent);
    session.cancelRequests('agent_cancelled', 'The turn was cancelled.', actor);
    if (!turn) return;
    if (!agent) {
      this.#complete(turn, 'cancelled');
      return;
    }
    turn.graceTimer = setTimeout(() => {
      agent.abandon();
      session.notify('agent_lost', 'The agent ignored the cancel, and is being replaced.');
      this.#complete(turn, 'cancelled');
    }, core.settings.agent.cancelGraceMs);
  }

  /** Ends the running prompt and all queued ones. */
  failAll(error: AssentError): void {
    if (this.running) this.session.transcript.endTurn();
    for (const turn of this.#turns.splice(0)) this.#announceEnd(turn, this.#errorEvent(turn, error));
  }

  /** Ends the waiting prompts of a person or a device that was revoked. */
  dropQueued(isRevoked: (sender: Actor) => boolean): void {
    const error = new AssentError('unauthorized', 'Its sender was revoked before this prompt ran.');
    for (const turn of this.#turns.slice(1).filter(({ sender }) => isRevoked(sender))) {
      this.#turns.splice(this.#turns.indexOf(turn), 1);
      this.#announceEnd(turn, this.#errorEvent(turn, error));
    }
  }

  #checkSideRoutes(prompt: ContentBlock[]): void {
    this.core.guard.checkPrompt(prompt, this.session.agent.commands, this.session.record.cwd);
    this.core.guard.checkFiles(this.session.record.cwd);
  }

  async #run(turn: Turn): Promise<void> {
    const { core, session } = this;
    const { promptId, prompt, origin } = turn;
    const sessionId = session.id;
    this.latest = turn;
    session.heardFromAgent();
    if (turn.waited) {
      session.log.append(
        { type: 'pending_prompt_started', data: { sessionId, promptId, text: textOf(prompt) } },
        origin,
      );
    }
    for (const content of prompt) {
      const update = { sessionUpdate: 'user_message_chunk', content, _meta: { source: 'bridge-echo' } };
      session.log.append({ type: 'session_update', data: { sessionId, update } }, origin);
    }
    try {
      await core.store.journal.settled();
      const agent = await session.agent.ready();
      if (this.running !== turn) return;
      // Settings and files may have changed while it waited.
      this.#checkSideRoutes(prompt);
      session.rememberAgent(agent.id);
      turn.agent = agent;
      this.#complete(turn, await agent.prompt(prompt));
    } catch (error) {
      const refusedAfterCancel = turn.cancelled && (error as AssentError).code === 'agent_error';
      if (refusedAfterCancel) this.#complete(turn, 'cancelled');
      else this.#finish(turn, this.#errorEvent(turn, error));
    }
  }

  #complete(turn: Turn, stopReason: string): void {
    this.#finish(turn, {
      type: 'turn_complete',
      data: { sessionId: this.session.id, promptId: turn.promptId, stopReason },
    });
  }

  #errorEvent({ promptId }: Turn, error: unknown): EventBody {
    const code = error instanceof AssentError ? error.code : 'internal_error';
    return { type: 'turn_error', data: { sessionId: this.session.id, promptId, message: messageOf(error), code } };
  }

  #finish(turn: Turn, ending: EventBody): void {
    if (this.running !== turn) return;
    this.session.cancelRequests('agent_cancelled', 'The turn ended without waiting for the answer.');
    this.session.transcript.endTurn();
    this.#turns.shift();
    this.#announceEnd(turn, ending);
    if (this.running) void this.#run(this.running);
  }

  #announceEnd(turn: Turn, ending: EventBody): void {
    const { promptId, origin } = turn;
    const { id: sessionId, log } = this.session;
    clearTimeout(turn.graceTimer);
    turn.prompt = [];
    this.session.touch();
    this.core.store.openWork.end(promptId);
    log.append(ending, origin);
    if (turn.waited)
      log.append({ type: 'pending_prompt_completed', data: { sessionId, promptId, state: 'completed' } }, origin);
  }
}
