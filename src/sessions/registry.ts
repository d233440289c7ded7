import { randomUUID } from 'node:crypto';
import { realpathSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { JsonObject } from '../protocol/acp.ts';
import type { Actor } from '../protocol/audit.ts';
import { AssentError, SessionNotFoundError } from '../protocol/errors.ts';
import type { Core } from './core.ts';
import { isInside } from './paths.ts';
import { Session } from './session.ts';

export interface Founding {
  cwd: string;
  createdBy: string;
  mcpServers: JsonObject[];
}

/** Finds, starts and ends sessions. One that is not in memory is brought back from the store when it is asked for. */
export class Registry {
  readonly #live = new Map<string, Session>();
  /** By folder. It holds the promise, so that clients who arrive together share one start. */
  readonly #sharedStarts = new Map<string, Promise<Session>>();
  /** These have no client yet, but are not unused: their founder attaches once they are stored. */
  readonly #founding = new Set<Session>();

  constructor(private readonly core: Core) {}

  get live(): Session[] {
    return [...this.#live.values()].filter(({ log }) => !log.ended);
  }

  /** The session if it is in memory, even while it is closing. */
  peek(sessionId: string): Session | undefined {
    return this.#live.get(sessionId);
  }

  find(sessionId: string): Session | undefined {
    let session = this.#live.get(sessionId);
    if (!session) {
      const record = this.core.store.sessions.find(sessionId);
      if (record && !record.closed) session = this.#add(new Session(this.core, record));
    }
    session?.touch();
    return session?.record.closed ? undefined : session;
  }

  get(sessionId: string): Session {
    const session = this.find(sessionId);
    if (!session) throw new SessionNotFoundError(sessionId);
    return session;
  }

  /** The real path of a folder that a client asked to work in. */
  resolveCwd(requested: string | undefined): string {
    const { workspace } = this.core.options;
    if (requested === undefined) return workspace;
    if (!isAbsolute(requested))
      throw new AssentError('invalid_request', 'cwd: expected an absolute path', { field: 'cwd' });
    try {
      const real = realpathSync(requested);
      if (isInside(workspace, real) && statSync(real).isDirectory()) return real;
    } catch {
      // A missing folder gets the same answer as a foreign one, which tells nothing about the rest of the disk.
    }
    const details = { boundWorkspace: workspace, requestedWorkspace: requested };
    throw new AssentError('workspace_mismatch', `cwd must be a folder inside the workspace ${workspace}.`, details);
  }

  async joinShared(founding: Founding): Promise<{ session: Session; attached: boolean }> {
    const { cwd } = founding;
    const starting = this.#sharedStarts.get(cwd);
    if (starting) return { session: await starting, attached: true };
    const storedId = this.core.store.sessions.sharedIdIn(cwd);
    const existing = storedId === undefined ? undefined : this.find(storedId);
    if (existing) return { session: existing, attached: true };

    const start = this.create(founding, true).finally(() => this.#sharedStarts.delete(cwd));
    this.#sharedStarts.set(cwd, start);
    return { session: await start, attached: false };
  }

  async create({ cwd, createdBy, mcpServers }: Founding, shared = false): Promise<Session> {
    const record = {
      id: randomUUID(),
      cwd,
      shared,
      closed: false,
      createdAt: new Date().toISOString(),
      createdBy,
      state: {},
    };
    const session = this.#add(new Session(this.core, record));
    session.agent.mcpServers = mcpServers;
    try {
      await session.agent.ready();
    } catch (error) {
      this.#live.delete(session.id);
      throw error;
    }
    this.#founding.add(session);
    await this.core.store.journal.settled().finally(() => this.#founding.delete(session));
    return session;
  }

  /** Opens a closed session again. */
  async reopen(sessionId: string): Promise<Session> {
    await this.core.store.journal.settled();
    const open = this.find(sessionId);
    if (open) return open;
    const record = this.core.store.sessions.find(sessionId);
    if (!record) throw new SessionNotFoundError(sessionId);
    const session = this.#add(new Session(this.core, { ...record, closed: false }));
    session.save();
    return session;
  }

  async close(session: Session, by: Actor): Promise<void> {
    const closing = session.close(by);
    // Until the close is stored, the store would bring the session back as open.
    const forget = (): unknown => this.#live.get(session.id) === session && this.#live.delete(session.id);
    this.core.store.journal.write({ apply() {}, committed: forget }, 'now');
    await closing;
  }

  /** Only for a session with nothing left to store. */
  release(session: Session): void {
    this.#live.delete(session.id);
    void session.suspend();
  }

  /** Called before a session is opened in the agent. At the limit, one that nobody is using gives way. */
  makeRoom(): void {
    const limit = this.core.settings.sessions.max;
    if (limit === 0 || this.#live.size <= limit) return;
    const engaged = this.live.filter(({ agent }) => agent.engaged);
    if (engaged.length < limit) return;
    const unused = engaged
      .filter((session) => !this.#founding.has(session))
      .find(({ isWorking, clients, log }) => !isWorking && clients.all.length + log.readers.size === 0);
    if (unused) unused.agent.release();
    else {
      const message = `${limit} sessions are open. Close one, or raise --max-sessions.`;
      throw new AssentError('session_limit_exceeded', message, { limit });
    }
  }

  #add(session: Session): Session {
    this.#live.set(session.id, session);
    return session;
  }
}
