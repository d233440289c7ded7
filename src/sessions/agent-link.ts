import type { SessionListener } from '../agent/connection.ts';
import { controlOf, withCurrent } from '../agent/controls.ts';
import { AgentSession } from '../agent/session.ts';
import type { JsonObject } from '../protocol/acp.ts';
import type { Actor } from '../protocol/audit.ts';
import { AssentError, SessionNotFoundError } from '../protocol/errors.ts';
import { MAX_QUEUED_CHANGES_PER_SESSION } from '../protocol/limits.ts';
import { originOf } from './clients.ts';
import type { Core } from './core.ts';
import type { Session } from './session.ts';

const NO_COMMANDS: ReadonlySet<string> = new Set();

/** A session's tie to the agent: opens it there on demand, again after a crash, and keeps it in a mode that asks. */
export class AgentLink {
  /** Not stored, since their environments hold the client's secrets. */
  mcpServers: JsonObject[] = [];
  #agent: AgentSession | undefined;
  #opening = false;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;
  /** Whose change is under way, to credit them with what the agent reports meanwhile. */
  #actor: Actor | undefined;
  #correction: Promise<void> | undefined;

  constructor(
    private readonly core: Core,
    private readonly session: Session,
    private readonly listener: SessionListener,
  ) {}

  /** Whether it takes up one of the agent's sessions. */
  get engaged(): boolean {
    return this.#opening || this.#agent?.usable === true;
  }

  get busy(): boolean {
    return this.#queued > 0 || this.#correction !== undefined;
  }

  get commands(): ReadonlySet<string> {
    return this.#agent?.commands ?? NO_COMMANDS;
  }

  /** The agent's session, open and in an allowed mode. */
  ready(): Promise<AgentSession> {
    return this.#inTurn(async (agent) => agent);
  }

  /** Makes a client's change to the agent's session, after any earlier one. */
  change(actor: Actor, change: (agent: AgentSession) => Promise<void>): Promise<void> {
    if (this.#queued >= MAX_QUEUED_CHANGES_PER_SESSION) {
      throw new AssentError('limit_exceeded', 'Too many changes are waiting for the agent. Try again shortly.');
    }
    return this.#inTurn(async (agent) => {
      this.#actor = actor;
      try {
        await change(agent);
        this.#noteState();
      } finally {
        this.#actor = undefined;
      }
      // Switching the model or an option can switch the mode along with it.
      await this.#correctMode(agent);
    });
  }

  /** Puts the agent back if it is in a mode that the guard does not allow, ahead of all else that it is sent. */
  enforceMode(): void {
    if (this.#agent?.usable) this.#correctMode(this.#agent).catch(() => {});
  }

  /** The agent's session stays loadable. */
  release(): void {
    this.#agent?.close();
    this.#agent = undefined;
  }

  #inTurn<Result>(task: (agent: AgentSession) => Promise<Result>): Promise<Result> {
    this.#queued++;
    const result = this.#queue.then(async () => {
      try {
        const agent = this.#agent?.usable ? this.#agent : await this.#open();
        await this.#correctMode(agent);
        return await task(agent);
      } finally {
        this.#queued--;
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  async #open(): Promise<AgentSession> {
    const { core, session } = this;
    const { cwd, agentSessionId } = session.record;
    this.release();
    if (session.log.ended) throw new SessionNotFoundError(session.id);
    core.guard.checkFiles(cwd);
    core.registry.makeRoom();
    this.#opening = true;
    let agent: AgentSession | undefined;
    try {
      const opening = { cwd, mcpServers: core.guard.guarded ? [] : this.mcpServers, earlierId: agentSessionId };
      agent = await AgentSession.open(core.host, opening, {
        ...this.listener,
        update: (update) => {
          this.listener.update(update);
          if (this.#agent && this.#agent.state !== session.record.state) this.#noteAgentsOwnChange();
        },
      });
      await this.#restoreChoices(agent);
      if (session.log.ended) throw new SessionNotFoundError(session.id);
    } catch (error) {
      agent?.close();
      throw error;
    } finally {
      this.#opening = false;
    }
    if (agentSessionId !== undefined && !agent.restored) {
      session.record.agentSessionId = undefined;
      session.notify(
        'agent_memory_lost',
        'The agent could not load this conversation. It starts again with no memory of it.',
      );
    }
    this.#agent = agent;
    this.#noteState();
    return agent;
  }

  /** Sessions start in the asking mode. After a restart they get back their model, and their mode if that was safe. */
  async #restoreChoices(agent: AgentSession): Promise<void> {
    const earlier = this.session.record.state;
    const earlierMode = controlOf(earlier, 'mode');
    if (controlOf(agent.state, 'mode').choices.length === 0 && earlierMode.choices.length > 0) {
      // A load that lists no modes leaves the mode unknown, so it has to be set.
      agent.state = withCurrent(earlier, 'mode', '');
    }
    const wanted = this.#safeMode(agent, earlierMode.current);
    if (wanted === undefined) this.#requireAllowedMode(agent);
    else if (wanted !== controlOf(agent.state, 'mode').current) await agent.choose('mode', wanted);

    const model = controlOf(earlier, 'model').current;
    // The model may be gone by now, and the session's state then shows the one that is in use.
    if (model && model !== controlOf(agent.state, 'model').current) await agent.choose('model', model).catch(() => {});
  }

  #safeMode(agent: AgentSession, preferred?: string): string | undefined {
    const { choices } = controlOf(agent.state, 'mode');
    const offered = this.core.guard.safeModes.filter((mode) => choices.some(({ id }) => id === mode));
    return offered.find((mode) => mode === preferred) ?? offered[0];
  }

  #forbiddenMode(agent: AgentSession): string | undefined {
    const { current } = controlOf(agent.state, 'mode');
    return current === undefined || this.core.guard.allowsMode(current) ? undefined : current;
  }

  #requireAllowedMode(agent: AgentSession): void {
    const mode = this.#forbiddenMode(agent);
    if (mode === undefined) return;
    const fix = 'List the modes in which it asks in agent.allowedModes.';
    throw new AssentError(
      'asking_disabled',
      `The agent stays in mode "${mode}", where it may act without asking. ${fix}`,
    );
  }

  async #correctMode(agent: AgentSession): Promise<void> {
    const forbidden = this.#forbiddenMode(agent);
    if (forbidden === undefined) return;
    this.#correction ??= this.#putBack(agent, forbidden).finally(() => {
      this.#correction = undefined;
    });
    await this.#correction;
  }

  async #putBack(agent: AgentSession, forbidden: string): Promise<void> {
    try {
      const asking = this.#safeMode(agent);
      if (asking !== undefined) await agent.choose('mode', asking);
      this.#requireAllowedMode(agent);
      this.#noteState({});
      this.session.notify(
        'mode_reset',
        `Mode "${forbidden}" is not allowed here, so the agent was put back in "${asking}".`,
      );
    } catch (error) {
      agent.cancel();
      agent.abandon();
      this.session.interrupt('agent_lost', error as AssentError);
      throw error;
    }
  }

  #noteAgentsOwnChange(): void {
    this.#noteState();
    this.enforceMode();
  }

  /** Stores the agent's modes and models, and tells everyone of a change of mode: few agents do that themselves. */
  #noteState(actor = this.#actor ?? {}): void {
    const { session } = this;
    if (!this.#agent) return;
    const previous = controlOf(session.record.state, 'mode').current;
    const next = controlOf(this.#agent.state, 'mode').current;
    session.record.state = this.#agent.state;
    session.save();
    if (previous === undefined || next === undefined || next === previous) return;
    const sessionId = session.id;
    this.core.store.audit.append({ type: 'mode_changed', sessionId, ...actor, previous, next });
    const data = { sessionId, previous, next, persisted: false } as const;
    session.log.append({ type: 'approval_mode_changed', data }, originOf(actor));
  }
}
