import type { Actor } from '../protocol/audit.ts';
import { AssentError } from '../protocol/errors.ts';
import type { NoticeCode } from '../protocol/events.ts';
import type { CancelReason } from '../protocol/policies.ts';
import type { SessionRecord } from '../store/sessions.ts';
import { AgentLink } from './agent-link.ts';
import { Clients, originOf } from './clients.ts';
import type { Core } from './core.ts';
import { EventLog } from './events/log.ts';
import { PromptQueue } from './prompt-queue.ts';
import { Transcript } from './transcript.ts';

const DISPLAY_NAME_LENGTH = 80;

/** One conversation that is in memory. It outlives its clients, its agent process and the daemon. */
export class Session {
  readonly id: string;
  readonly log: EventLog;
  readonly clients: Clients;
  readonly prompts: PromptQueue;
  readonly transcript: Transcript;
  readonly agent: AgentLink;
  lastUsedAt = Date.now();
  /** Since when the agent has said nothing. Housekeeping sets it, so that streaming need not read the clock. */
  quiet: { since: number; reported: boolean } | undefined;

  constructor(
    private readonly core: Core,
    readonly record: SessionRecord,
  ) {
    this.id = record.id;
    this.log = new EventLog(record.id, core.store, (event) => core.inbox.apply(event));
    this.clients = new Clients(record.id, core.store.sessions);
    this.prompts = new PromptQueue(core, this);
    this.transcript = new Transcript(core, this);
    this.agent = new AgentLink(core, this, {
      update: (update) => {
        this.heardFromAgent();
        this.transcript.add(update);
      },
      permission: (request) => core.approvals.ask(this, request),
      question: (request) => core.questions.ask(this, request),
      junk: ({ message }) => this.notify('agent_bad_output', message),
      lost: (cause, expected) => {
        if (!expected) this.notify('agent_lost', cause.message);
        if (expected && !this.prompts.running?.agent) this.cancelRequests('agent_lost', cause.message);
        else this.interrupt('agent_lost', cause);
      },
    });
  }

  get isWaitingForPeople(): boolean {
    return this.core.approvals.pendingIn(this.id) > 0 || this.core.questions.pendingIn(this.id) > 0;
  }

  get isWorking(): boolean {
    const { prompts, agent, core } = this;
    return prompts.running !== undefined || agent.busy || this.isWaitingForPeople || core.shell.runningIn(this.id) > 0;
  }

  touch(): void {
    this.lastUsedAt = Date.now();
  }

  heardFromAgent(): void {
    this.quiet = undefined;
  }

  save(): void {
    this.core.store.sessions.save(this.record);
  }

  rename(text: string): void {
    const start = this.core.options.mask.text(text).trimStart().slice(0, DISPLAY_NAME_LENGTH);
    this.record.displayName = start.replace(/\s+/g, ' ').trim() || undefined;
    this.save();
  }

  rememberAgent(agentSessionId: string): void {
    if (this.record.agentSessionId === agentSessionId) return;
    this.record.agentSessionId = agentSessionId;
    this.save();
  }

  notify(code: NoticeCode, message: string): void {
    this.log.append({ type: 'notice', data: { sessionId: this.id, code, message } }, this.prompts.running?.origin);
  }

  cancelRequests(reason: CancelReason, message: string, by?: Actor): void {
    this.core.approvals.cancelAll(this.id, reason, message, by);
    this.core.questions.cancelAll(this.id);
  }

  /** Cancels what waits for people, then ends the running and queued prompts. */
  interrupt(reason: CancelReason, cause: AssentError, by?: Actor): void {
    this.cancelRequests(reason, cause.message, by);
    this.prompts.failAll(cause);
  }

  /** Ends it for everyone. Its history stays, and a load opens it again. */
  close(by: Actor): Promise<void> {
    Object.assign(this.record, { closed: true, shared: false });
    this.save();
    return this.#stop('session_closed', new AssentError('session_closed', 'The session was closed.'), by, () => {
      this.clients.removeWhere(() => true);
      this.core.grants.revokeWhere((grant) => grant.sessionId === this.id, by);
      const data = { sessionId: this.id, reason: 'client_close', closedBy: by.client ?? by.person } as const;
      this.log.append({ type: 'session_closed', data }, originOf(by));
    });
  }

  /** Takes it out of memory, as it is. */
  suspend(): Promise<void> {
    return this.#stop('agent_lost', new AssentError('shutting_down', 'The daemon was stopped.'));
  }

  async #stop(reason: CancelReason, cause: AssentError, by?: Actor, lastWords?: () => void): Promise<void> {
    const busyAgent = this.prompts.running?.agent;
    this.interrupt(reason, cause, by);
    this.core.shell.abortAll(this.id);
    lastWords?.();
    this.log.end();
    // The agent hears the answers to its requests first, and those wait for the store.
    await this.core.store.journal.settled().catch(() => {});
    busyAgent?.abandonUnlessStopped(this.core.settings.agent.cancelGraceMs);
    this.agent.release();
  }
}
