import { type ContentBlock, isObject, type JsonObject, RPC, type SessionUpdate, stringOf } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import type { AgentState } from '../protocol/operations/sessions.ts';
import type { SessionListener } from './connection.ts';
import { type ControlKind, categoryOf, controlOf, stateOf, withConfigOptions, withCurrent } from './controls.ts';
import type { AgentHost, Lease } from './host.ts';

export interface Opening {
  cwd: string;
  mcpServers: JsonObject[];
  /** The agent's id of a session to take up again. */
  earlierId: string | undefined;
}

const SETTERS = { mode: ['session/set_mode', 'modeId'], model: ['session/set_model', 'modelId'] } as const;

/** One session inside one agent process. It ends with that process. */
export class AgentSession {
  id = '';
  state: AgentState = {};
  /** False if the agent could not take up the earlier session, and this is a fresh one. */
  restored = false;
  /** The slash commands that the agent has announced. */
  commands: ReadonlySet<string> = new Set();
  #closed = false;

  private constructor(
    private readonly host: AgentHost,
    private readonly lease: Lease,
    private readonly listener: SessionListener,
  ) {}

  static async open(host: AgentHost, opening: Opening, listener: SessionListener): Promise<AgentSession> {
    const lease = await host.lease();
    const session = new AgentSession(host, lease, listener);
    try {
      await session.#open(opening);
      host.setBusy(lease, false);
      return session;
    } catch (error) {
      // The next attempt gets a new process, which sees a new login and is not stuck.
      if (error instanceof AssentError && error.code !== 'agent_error') host.retire(lease);
      session.close();
      throw error;
    }
  }

  /** A retired process finishes the turn that it is running, but takes no other. */
  get usable(): boolean {
    const { connection, busy } = this.lease;
    return !this.#closed && !connection.failure && (busy || this.host.isCurrent(this.lease));
  }

  async prompt(prompt: ContentBlock[]): Promise<string> {
    this.host.setBusy(this.lease, true);
    try {
      const { stopReason } = await this.#call('session/prompt', { prompt });
      return typeof stopReason === 'string' ? stopReason : 'end_turn';
    } finally {
      this.host.setBusy(this.lease, false);
    }
  }

  cancel(): void {
    this.lease.connection.notify('session/cancel', { sessionId: this.id });
  }

  async choose(kind: ControlKind, value: string): Promise<void> {
    const [method, key] = SETTERS[kind];
    const configId = this.state.configOptions?.find((option) => categoryOf(option) === kind)?.id;
    const asConfigOption = (): Promise<void> => this.setConfigOption(stringOf(configId), value);
    if (controlOf(this.state, kind).configId !== undefined) return asConfigOption();
    // Applied as the answer arrives, so that a later word from the agent is not overwritten.
    const accept = (): void => {
      this.state = withCurrent(this.state, kind, value);
    };
    await this.#call(method, { [key]: value }, accept).catch((error: AssentError) => {
      if (error.details.agentCode !== RPC.methodNotFound || configId === undefined) throw error;
      return asConfigOption();
    });
  }

  async setConfigOption(configId: string, value: string | boolean): Promise<void> {
    const params = { configId, value, ...(typeof value === 'boolean' && { type: 'boolean' }) };
    await this.#call('session/set_config_option', params, ({ configOptions }) => {
      const assumed = this.state.configOptions?.map((it) => (it.id === configId ? { ...it, currentValue: value } : it));
      this.state = withConfigOptions(this.state, configOptions ?? assumed);
    });
  }

  /** Cancels the running turn, and abandons the session if the agent has not ended the turn in time. */
  abandonUnlessStopped(graceMs: number): void {
    this.cancel();
    setTimeout(() => this.lease.busy && this.abandon(), graceMs).unref();
  }

  /** For an agent that ignores a cancel: only the end of its process surely ends the turn. */
  abandon(): void {
    this.host.retire(this.lease);
    this.close();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.lease.connection.forget(this.id);
    if (this.id && this.#supports('close')) this.#call('session/close', {}).catch(() => {});
    this.host.release(this.lease);
  }

  async #open({ cwd, mcpServers, earlierId }: Opening): Promise<void> {
    const { connection, capabilities } = this.lease;
    const params = { cwd, mcpServers, _meta: connection.launch.sessionMeta };
    // Listening starts with the answer, which leaves out the history that a load replays before it.
    const adopt = (id: unknown, result: JsonObject): void => {
      if (typeof id !== 'string' || this.#closed) return;
      this.id = id;
      this.state = stateOf(result);
      connection.listen(id, { ...this.listener, update: (update) => this.#onUpdate(update) });
    };

    const restore = capabilities.loadSession === true ? 'session/load' : this.#supports('resume') && 'session/resume';
    if (earlierId !== undefined && restore) {
      try {
        await connection.call(restore, { ...params, sessionId: earlierId }, (result) => adopt(earlierId, result));
        this.restored = true;
        return;
      } catch (error) {
        if ((error as AssentError).code !== 'agent_error') throw error;
      }
    }
    await connection.call('session/new', params, (result) => adopt(result.sessionId, result));
    if (!this.id) throw new AssentError('agent_bad_output', 'The agent answered session/new without a sessionId.');
  }

  #onUpdate(update: SessionUpdate): void {
    const { sessionUpdate: kind, currentModeId, configOptions, availableCommands } = update;
    if (kind === 'current_mode_update') this.state = withCurrent(this.state, 'mode', stringOf(currentModeId));
    else if (kind === 'config_option_update') this.state = withConfigOptions(this.state, configOptions);
    else if (kind === 'available_commands_update' && Array.isArray(availableCommands)) {
      this.commands = new Set(availableCommands.filter(isObject).map(({ name }) => stringOf(name)));
    }
    this.listener.update(update);
  }

  #supports(capability: string): boolean {
    const { sessionCapabilities } = this.lease.capabilities;
    return isObject(sessionCapabilities) && Boolean(sessionCapabilities[capability]);
  }

  #call(method: string, params: JsonObject, onResult?: (result: JsonObject) => void): Promise<JsonObject> {
    const { host, lease } = this;
    return host.holdDuring(lease, lease.connection.call(method, { sessionId: this.id, ...params }, onResult));
  }
}
