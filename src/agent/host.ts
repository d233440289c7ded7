import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import { AgentConnection, type ConnectionOptions } from './connection.ts';
import { type LaunchPlace, prepareLaunch } from './locks.ts';

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 10_000;
/** A process that lived this long was not part of a crash loop. */
const STABLE_MS = 30_000;

export type HostOptions = ConnectionOptions & LaunchPlace;

/** A session's hold on a process. The process stops when the last one is released. */
export interface Lease {
  connection: AgentConnection;
  capabilities: JsonObject;
  /** While any lease is busy or has a call under way, even a retired process is left running. */
  busy: boolean;
  calls: number;
}

const isAtWork = ({ busy, calls }: Lease): boolean => busy || calls > 0;

/** Keeps one agent process for all sessions: starts it on demand, backs off when it keeps dying, stops it when unused. */
export class AgentHost {
  /** Those of the latest handshake. */
  capabilities: JsonObject = {};
  readonly totals = { agentStarts: 0, agentCrashes: 0 };
  #current: AgentConnection | undefined;
  readonly #leases = new Map<AgentConnection, Set<Lease>>();
  #crashes = 0;
  #notBefore = 0;
  #paused = false;
  readonly #stopping = new AbortController();

  constructor(readonly options: HostOptions) {}

  get alive(): boolean {
    return this.#current !== undefined && !this.#current.failure;
  }

  /** Starts the process ahead of the first session, which then need not wait for it. */
  warmUp(): void {
    this.#connect();
  }

  async lease(): Promise<Lease> {
    const { signal } = this.#stopping;
    const wait = this.alive ? 0 : this.#notBefore - Date.now();
    if (wait > 0) await sleep(wait, undefined, { signal }).catch(() => {});
    if (signal.aborted) throw new AssentError('shutting_down', 'The daemon is stopping.');
    const connection = this.#connect();
    const lease: Lease = { connection, capabilities: {}, busy: true, calls: 0 };
    this.#leases.get(connection)?.add(lease);
    lease.capabilities = this.capabilities = await connection.ready;
    return lease;
  }

  /** Whether new work may be given to this lease's process. */
  isCurrent({ connection }: Lease): boolean {
    return connection === this.#current && this.alive;
  }

  setBusy(lease: Lease, busy: boolean): void {
    lease.busy = busy;
    // Not at once: the turn that has just ended would be reported as lost with its process.
    if (!busy) setImmediate(() => this.#stopIfUnused(lease.connection));
  }

  async holdDuring<Result>(lease: Lease, call: Promise<Result>): Promise<Result> {
    lease.calls++;
    try {
      return await call;
    } finally {
      lease.calls--;
      setImmediate(() => this.#stopIfUnused(lease.connection));
    }
  }

  release(lease: Lease): void {
    this.#leases.get(lease.connection)?.delete(lease);
    this.#stopIfUnused(lease.connection);
  }

  /** Gives the process no new work, and stops it once the turns that it is running for others are over. */
  retire({ connection }: Lease): void {
    if (connection === this.#current) this.#current = undefined;
    this.#stopIfUnused(connection);
  }

  setPaused(paused: boolean): void {
    this.#paused = paused;
    for (const connection of this.#leases.keys()) connection.setPaused(paused);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([...this.#leases.keys()].map((connection) => connection.stop()));
  }

  #connect(): AgentConnection {
    if (this.#current && this.alive) return this.#current;
    const connection = new AgentConnection(prepareLaunch(this.options.agent, this.options), this.options);
    const startedAt = Date.now();
    this.totals.agentStarts++;
    if (this.#current?.crashed) this.options.log('info', 'The agent is being started again.');
    this.#current = connection;
    this.#leases.set(connection, new Set());
    if (this.#paused) connection.setPaused(true);
    void connection.ended.then(() => {
      this.#leases.delete(connection);
      if (connection.crashed) this.totals.agentCrashes++;
      this.#crashes = connection.crashed && Date.now() - startedAt < STABLE_MS ? this.#crashes + 1 : 0;
      if (this.#crashes < 2) return;
      this.#notBefore = Date.now() + Math.min(FIRST_BACKOFF_MS * 2 ** (this.#crashes - 2), MAX_BACKOFF_MS);
    });
    return connection;
  }

  #stopIfUnused(connection: AgentConnection): void {
    const leases = this.#leases.get(connection);
    if (!leases || connection.failure) return;
    const needed = connection === this.#current ? leases.size > 0 : [...leases].some(isAtWork);
    if (!needed) void connection.stop();
  }
}
