import { ACP_VERSION, isObject, type JsonObject, RPC, type SessionUpdate, stringOf } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';
import { VERSION } from '../protocol/version.ts';
import { callFailure, exitFailure, junkFailure, overflowFailure, timeoutFailure } from './failures.ts';
import type { AgentChoice } from './launch.ts';
import type { Launch } from './locks.ts';
import { ProcessGroup } from './process-group.ts';
import { type RpcId, RpcPeer } from './rpc.ts';

const STDERR_TAIL_LENGTH = 1000;
const JUNK_EXCERPT_LENGTH = 200;
const MAX_EARLY_UPDATES = 100;

/** A request from the agent, which gets exactly one of `reply` and `refuse`. */
export interface AgentRequest {
  params: JsonObject;
  reply(result: JsonObject): void;
  refuse(code: number, message: string): void;
  /** Set by whoever holds the request, to hear that the agent has withdrawn it. */
  onWithdrawn?: () => void;
}

/** What the agent says about one of its sessions. */
export interface SessionListener {
  update(update: SessionUpdate): void;
  permission(request: AgentRequest): void;
  question(request: AgentRequest): void;
  junk(problem: AssentError): void;
  /** The process is gone. `expected` if Assent stopped it. */
  lost(cause: AssentError, expected: boolean): void;
}

export interface ConnectionOptions {
  agent: AgentChoice;
  workspace: string;
  /** For every call but a prompt, which may take as long as it likes. */
  callTimeoutMs(): number;
  /** Removes secrets from what the agent wrote, before it goes into an error. */
  redact(text: string): string;
  log: Log;
}

/** One agent process: its handshake, and the routing of its messages to sessions. */
export class AgentConnection {
  /** Resolves with the agent's capabilities. */
  readonly ready: Promise<JsonObject>;
  /** Resolves once the process is gone. */
  readonly ended: Promise<void>;
  /** Why it can no longer be used. */
  failure: AssentError | undefined;
  crashed = false;
  readonly #group: ProcessGroup;
  readonly #rpc: RpcPeer;
  readonly #listeners = new Map<unknown, SessionListener>();
  readonly #openRequests = new Map<unknown, AgentRequest>();
  /** Updates for a session whose id the agent has yet to tell. */
  #early: { sessionId: unknown; update: SessionUpdate }[] = [];
  #stderrTail = '';
  #junk: AssentError | undefined;

  constructor(
    readonly launch: Launch,
    private readonly options: ConnectionOptions,
  ) {
    const [program = '', ...args] = launch.command;
    this.#group = new ProcessGroup(program, args, { cwd: options.workspace, env: launch.env });
    const { stdin, stdout, stderr } = this.#group.child;
    stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderrTail = options.redact(this.#stderrTail + text).slice(-STDERR_TAIL_LENGTH);
    });
    this.#rpc = new RpcPeer(stdout, stdin, {
      request: (id, method, params) => this.#onRequest(id, method, params),
      notification: (method, params) => this.#onNotification(method, params),
      junk: (line) => this.#onJunk(line),
      overflow: () => this.#fail(overflowFailure()),
    });
    // An agent that has closed its output can never answer again.
    stdout.once('end', () => void this.#group.stop());
    this.ended = this.#group.exited.then((exit) => this.#fail(exitFailure(options.agent, exit, this.#stderrTail)));
    this.ready = this.#initialize();
    this.ready.catch((error: AssentError) => this.#fail(error));
  }

  async call(method: string, params: JsonObject, onResult?: (result: JsonObject) => void): Promise<JsonObject> {
    const { agent, redact } = this.options;
    const callTimeoutMs = this.options.callTimeoutMs();
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        const giveUp = (): void => reject(timeoutFailure(method, callTimeoutMs));
        const answer = this.#rpc.request(method, params, onResult);
        if (method !== 'session/prompt') timer = setTimeout(giveUp, callTimeoutMs);
        (method === 'session/prompt' ? answer.finally(() => this.#requireSurvival()) : answer).then(resolve, reject);
      });
    } catch (error) {
      const { code, message, details } = callFailure(agent, error);
      throw new AssentError(code, redact(message), details);
    } finally {
      clearTimeout(timer);
    }
  }

  notify(method: string, params: JsonObject): void {
    this.#rpc.notify(method, params);
  }

  listen(sessionId: string, listener: SessionListener): void {
    this.#listeners.set(sessionId, listener);
    const own = this.#early.filter((early) => early.sessionId === sessionId);
    this.#early = this.#early.filter((early) => early.sessionId !== sessionId);
    for (const { update } of own) listener.update(update);
  }

  /** From now on, the agent's requests for this session are cancelled and its updates dropped. */
  forget(sessionId: string): void {
    this.#listeners.delete(sessionId);
  }

  /** While paused, the agent blocks on its own output. */
  setPaused(paused: boolean): void {
    this.#group.child.stdout[paused ? 'pause' : 'resume']();
  }

  async stop(): Promise<void> {
    this.#close(new AssentError('agent_lost', 'The agent was stopped.'), true);
    this.setPaused(false);
    await this.#group.stop();
  }

  async #initialize(): Promise<JsonObject> {
    const result = await this.call('initialize', {
      protocolVersion: ACP_VERSION,
      clientInfo: { name: 'assent', version: VERSION },
      // Through a client's files or terminal, the agent would act without asking.
      clientCapabilities: {
        fs: { readTextFile: false, writeTextFile: false },
        terminal: false,
        elicitation: { form: {} },
      },
    }).catch((error: AssentError) => {
      throw this.#junk ?? error;
    });
    if (result.protocolVersion !== ACP_VERSION) {
      const problem = `The agent speaks ACP version ${stringOf(result.protocolVersion)}, and Assent version ${ACP_VERSION}.`;
      throw new AssentError('agent_bad_output', `${problem} Use a release of the agent that supports it.`);
    }
    return isObject(result.agentCapabilities) ? result.agentCapabilities : {};
  }

  /**
   * A process that outlives its launcher sees its stdin close and winds the turn up, which would pass for a cancel.
   * The failure is awaited rather than made here, since the last of stderr may be still to come.
   */
  async #requireSurvival(): Promise<void> {
    if (!this.#group.died) return;
    if (!this.failure) await this.ended;
    throw this.failure;
  }

  #fail(cause: AssentError): void {
    if (this.failure) return;
    this.crashed = true;
    this.options.log('error', cause.message, { code: cause.code });
    this.#close(cause, false);
    void this.#group.stop();
  }

  #close(cause: AssentError, expected: boolean): void {
    if (this.failure) return;
    this.failure = cause;
    for (const listener of this.#listeners.values()) listener.lost(cause, expected);
    this.#listeners.clear();
    this.#rpc.close(cause);
  }

  #onRequest(id: RpcId, method: string, params: JsonObject): void {
    const request: AgentRequest = {
      params,
      reply: (result) => this.#openRequests.delete(id) && this.#rpc.reply(id, result),
      refuse: (code, message) => this.#openRequests.delete(id) && this.#rpc.refuse(id, code, message),
    };
    if (this.#openRequests.has(id)) {
      // One id for two requests would let the answer to one approve the other.
      this.#fail(new AssentError('agent_bad_output', 'The agent reused the id of an open request, and was stopped.'));
      return;
    }
    if (this.#rpc.deaf) {
      this.#fail(new AssentError('agent_bad_output', 'The agent kept asking without reading, and was stopped.'));
      return;
    }
    this.#openRequests.set(id, request);
    const listener = this.#listeners.get(params.sessionId);
    if (method === 'session/request_permission') {
      if (listener) listener.permission(request);
      else request.reply({ outcome: { outcome: 'cancelled' } });
    } else if (method === 'elicitation/create') {
      if (listener) listener.question(request);
      else request.reply({ action: 'cancel' });
    } else request.refuse(RPC.methodNotFound, `Method not found: ${method}`);
  }

  #onNotification(method: string, { sessionId, update, requestId }: JsonObject): void {
    if (method === '$/cancel_request' && !this.#group.died) this.#openRequests.get(requestId)?.onWithdrawn?.();
    if (method !== 'session/update' || !isObject(update) || typeof update.sessionUpdate !== 'string') return;
    const listener = this.#listeners.get(sessionId);
    if (listener) listener.update(update as SessionUpdate);
    else if (update.sessionUpdate === 'available_commands_update') {
      this.#early = [...this.#early.slice(1 - MAX_EARLY_UPDATES), { sessionId, update: update as SessionUpdate }];
    }
  }

  /** Told once a process, so that a stream of junk cannot fill the log or the store. */
  #onJunk(line: string): void {
    if (this.#junk) return;
    const problem = junkFailure(this.options.redact(line).slice(0, JUNK_EXCERPT_LENGTH));
    this.#junk = problem;
    this.options.log('warn', problem.message, { code: problem.code });
    for (const listener of this.#listeners.values()) listener.junk(problem);
  }
}
