import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { EventBody } from '../../protocol/events.ts';
import { mayActAs, type Role } from '../../protocol/roles.ts';
import {
  type AssentClient,
  type ConnectionState,
  createClient,
  type Decision,
  Inbox,
  type Onlooker,
  type Output,
  type PendingRequest,
} from '../../sdk/index.ts';
import { Clients } from './clients.ts';
import type { Headers } from './credential.ts';
import { every, whileInView } from './foreground.ts';
import { Observable, useObserved } from './observable.ts';
import { findInAudit, findInHistory } from './outcome.ts';

const MAX_SETTLED = 20;
const BACKGROUND_POLL_MS = 15_000;
const KEEP_ALIVE_MS = 5 * 60_000;

/** A request that this tab saw waiting, and that waits no more. */
export interface Settled {
  request: PendingRequest;
  /** Absent while it is looked up, if it was made while this tab was not connected. */
  decision?: Decision | undefined;
  noticedAt: number;
}

/** One signed-in person, and what is waiting for them. */
export class Account extends Observable {
  readonly inbox = new Inbox();
  readonly settled = new Map<string, Settled>();
  readonly clients: Clients;
  /** `connected` only from the first snapshot on, so that an empty inbox always means that nothing waits. */
  connection: ConnectionState | 'connecting' = 'connecting';
  /** Set once the daemon no longer accepts the credential. */
  refusal: unknown;
  #clockSkewMs = 0;

  private constructor(
    readonly api: AssentClient,
    readonly headers: Headers,
    public me: Output<'whoAmI'>,
    public capabilities: Output<'capabilities'>,
    /** Undefined behind a hub, where each node has its own. */
    readonly workspace: string | undefined,
  ) {
    super();
    this.clients = new Clients(api, me.deviceId);
  }

  static async open(headers: Headers): Promise<Account> {
    const api = createClient({ url: '', headers });
    const [me, capabilities, { nodes }] = await Promise.all([api.whoAmI(), api.capabilities(), api.listNodes()]);
    return new Account(api, headers, me, capabilities, (nodes.length === 0 && capabilities.workspaceCwd) || undefined);
  }

  get online(): boolean {
    return this.connection === 'connected';
  }

  get waitingCount(): number {
    return this.inbox.requests.size + this.inbox.questions.size;
  }

  /** By the daemon's clock, which deadlines are set on. */
  now(): number {
    return Date.now() + this.#clockSkewMs;
  }

  may(role: Role): boolean {
    return mayActAs(this.me.role, role);
  }

  onlookerIn(sessionId: string): Onlooker {
    return { ...this.me, publicClientId: this.clients.on(sessionId)?.publicClientId };
  }

  run(lifetime: AbortSignal): void {
    whileInView(lifetime, (signal) => this.#follow(signal));
    every(KEEP_ALIVE_MS, lifetime, () => this.clients.keepAlive());
    // This keeps the count in a hidden tab's title true without holding a connection.
    const poll = async (): Promise<void> => {
      const data = await this.api.listPending();
      if (document.hidden) this.#apply({ type: 'pending_snapshot', data });
    };
    every(BACKGROUND_POLL_MS, lifetime, () => document.hidden && poll());
  }

  /** A restart or a reload of the settings may have changed the policy. */
  async refresh(): Promise<void> {
    [this.me, this.capabilities] = await Promise.all([this.api.whoAmI(), this.api.capabilities()]);
    this.changed();
  }

  async #follow(signal: AbortSignal): Promise<void> {
    let hasDropped = false;
    const onState = (state: ConnectionState): void => {
      if (state === 'connected') return void (hasDropped && this.refresh().catch(() => {}));
      hasDropped = true;
      this.connection = state;
      this.changed();
    };
    if (this.online) this.connection = 'connecting';
    this.changed();
    try {
      for await (const event of this.api.followPending({}, { signal, onState })) {
        if (event.type === 'pending_snapshot') {
          this.connection = 'connected';
          this.#clockSkewMs = event._meta.serverTimestamp - Date.now();
        }
        this.#apply(event);
      }
    } catch (error) {
      this.refusal = error;
      this.changed();
    }
  }

  #apply(event: EventBody): void {
    const before = [...this.inbox.requests.values()];
    if (!this.inbox.apply(event)) return;
    for (const request of before.filter(({ requestId }) => !this.inbox.requests.has(requestId))) {
      const decision = event.type === 'permission_resolved' ? event.data : undefined;
      const settled = { request, decision, noticedAt: Date.now() };
      this.settled.set(request.requestId, settled);
      if (!decision) this.#lookUp(settled).catch(() => {});
    }
    for (const requestId of [...this.settled.keys()].slice(0, -MAX_SETTLED)) this.settled.delete(requestId);
    this.changed();
  }

  async #lookUp(settled: Settled): Promise<void> {
    const { sessionId, requestId } = settled.request;
    settled.decision = this.may('approver')
      ? (await findInAudit(this.api, requestId)).decision
      : await findInHistory(this.api, sessionId, requestId);
    this.changed();
  }
}

export const AccountContext = createContext<Account>(undefined as never);

export const useAccount = (): Account => useObserved(useContext(AccountContext));
