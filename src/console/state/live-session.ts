import { AssentError, type ConnectionState, type DaemonEvent, type Output, SessionView } from '../../sdk/index.ts';
import type { Account } from './account.ts';
import { every, hasCode, whileInView } from './foreground.ts';
import { Observable } from './observable.ts';

const PAGE_EVENTS = 2000;
/** Past this, the older half is let go. It can be paged in again. */
const MAX_LIVE_EVENTS = 40_000;
const STATUS_POLL_MS = 5000;
const RETRY_MS = 3000;

/** One session: opened from its tail, followed from there, and paged backwards on demand. */
export class LiveSession extends Observable {
  view = new SessionView();
  /** Absent until it is known, and for a closed session. */
  status: Output<'sessionStatus'> | undefined;
  loaded = false;
  closed = false;
  hasEarlier = false;
  /** Whether someone is reading older items, which must then stay. */
  pinned = false;
  error: unknown;
  #events: DaemonEvent[] = [];
  #epoch: string | undefined;

  constructor(
    private readonly account: Account,
    readonly sessionId: string,
  ) {
    super();
  }

  run(lifetime: AbortSignal): void {
    whileInView(lifetime, (signal) => this.#open(signal));
    every(STATUS_POLL_MS, lifetime, () => !document.hidden && !this.closed && this.refreshStatus());
  }

  async refreshStatus(): Promise<void> {
    this.status = await this.account.api.sessionStatus({ sessionId: this.sessionId });
    this.changed();
  }

  async loadEarlier(): Promise<void> {
    const before = this.#firstId;
    const page = await this.account.api.sessionHistory({ sessionId: this.sessionId, before, limit: PAGE_EVENTS });
    if (before === this.#firstId) this.#rebuild([...page.events, ...this.#events], page.hasMore);
  }

  get #firstId(): number | undefined {
    return this.#events.find(({ id }) => id !== undefined)?.id;
  }

  async #open(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    try {
      await this.#follow(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (this.loaded && hasCode(error, 'session_not_found')) this.closed = true;
      else this.error = error;
      if (error instanceof AssentError && error.status >= 500) setTimeout(() => this.#open(signal), RETRY_MS);
      this.changed();
    }
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const { account, sessionId } = this;
    const { api, clients } = account;
    if (!this.loaded) {
      const page = await api.sessionHistory({ sessionId, limit: PAGE_EVENTS }, { signal });
      this.#epoch = page.eventEpoch;
      this.#rebuild(page.events, page.hasMore);
      this.loaded = true;
      this.error = undefined;
    }
    // A closed session has no status. Asking first matters, since attaching would reopen it.
    await this.refreshStatus();
    await clients.attach(sessionId);
    this.closed = false;
    this.error = undefined;

    const onState = (state: ConnectionState): void => {
      if (state === 'connected') this.refreshStatus().catch(() => {});
    };
    const position = { sessionId, after: this.view.lastEventId, epoch: this.#epoch };
    const options = { signal, onState, clientId: clients.on(sessionId)?.clientId };
    for await (const event of api.followSession(position, options)) this.#apply(event);
  }

  #apply(event: DaemonEvent): void {
    const { type } = event;
    this.view.apply(event);
    this.#events.push(event);
    if (type === 'session_closed') this.closed = true;
    if (type === 'state_resync_required') this.#epoch = undefined;
    // A session takes its name from its first prompt.
    const mayBeNamed = type === 'turn_complete' && !this.status?.displayName;
    if (mayBeNamed || type === 'approval_mode_changed' || type === 'model_switched') {
      this.refreshStatus().catch(() => {});
    }
    if (this.#events.length > MAX_LIVE_EVENTS && !this.pinned) {
      this.#rebuild(this.#events.slice(-MAX_LIVE_EVENTS / 2), true);
    }
    this.changed();
  }

  #rebuild(events: DaemonEvent[], hasEarlier: boolean): void {
    this.#events = events;
    this.hasEarlier = hasEarlier;
    this.view = new SessionView();
    for (const event of events) this.view.apply(event);
    this.changed();
  }
}
