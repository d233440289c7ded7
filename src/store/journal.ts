import { EventEmitter } from 'node:events';
import { AssentError, messageOf } from '../protocol/errors.ts';
import type { Database, SqlValue } from './database.ts';

const MAX_LINGER_MS = 25;
const RETRY_MS = 500;

/**
 * - `soon`: may wait a moment, to share a commit.
 * - `now`: committed at the end of this turn of the event loop.
 * - `synced`: the same, and synced to disk.
 */
export type Urgency = 'soon' | 'now' | 'synced';

export interface Change {
  /** Runs inside the transaction, and again if that fails: it must alter nothing but the database. */
  apply(): void;
  committed?(): void;
}

interface Waiter {
  promise: Promise<void>;
  resolve(): void;
  reject(error: AssentError): void;
}

/**
 * The one path by which the daemon writes. All changes of a turn of the event loop share a transaction, and so a disk
 * sync. If it fails, they are kept in order and tried again until it succeeds.
 */
export class Journal extends EventEmitter<{ failed: [AssentError]; recovered: [] }> {
  /** Set while the store cannot be written. */
  failure: AssentError | undefined;
  /** How many commits have failed. */
  failures = 0;
  #changes: Change[] = [];
  #needsSync = false;
  #immediate: NodeJS.Immediate | undefined;
  #timer: NodeJS.Timeout | undefined;
  #waiter: Waiter | undefined;
  #closed = false;

  constructor(private readonly database: Database) {
    super();
  }

  write(change: Change, urgency: Urgency): void {
    this.#changes.push(change);
    this.schedule(urgency);
  }

  run(urgency: Urgency, sql: string, ...values: SqlValue[]): void {
    this.write({ apply: () => this.database.run(sql, ...values) }, urgency);
  }

  /** Brings the next commit forward, if `urgency` calls for that. */
  schedule(urgency: Urgency): void {
    if (urgency === 'synced') this.#needsSync = true;
    if (this.failure || this.#immediate || this.#closed) return;
    if (urgency === 'soon') this.#timer ??= setTimeout(() => this.#commit(), MAX_LINGER_MS);
    else this.#immediate = setImmediate(() => this.#commit());
  }

  /** Resolves once all that is urgent has been committed; rejects if it cannot be. Wait for it before telling anyone. */
  settled(): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    if (!this.#immediate) return Promise.resolve();
    if (!this.#waiter) {
      const waiter = {} as Waiter;
      waiter.promise = new Promise((resolve, reject) => Object.assign(waiter, { resolve, reject }));
      this.#waiter = waiter;
    }
    return this.#waiter.promise;
  }

  /** Commits what is left, and nothing after that. */
  close(): void {
    this.#closed = true;
    this.#needsSync = true;
    this.#commit();
    clearTimeout(this.#timer);
    this.failure ??= new AssentError('shutting_down', 'The daemon is stopping.');
  }

  #commit(): void {
    clearImmediate(this.#immediate);
    clearTimeout(this.#timer);
    const [changes, waiter] = [this.#changes, this.#waiter];
    this.#immediate = this.#timer = this.#waiter = undefined;
    try {
      const applyAll = (): void => {
        for (const change of changes) change.apply();
      };
      this.database.transaction(applyAll, { synced: this.#needsSync });
    } catch (error) {
      const failure = this.#fail(error);
      waiter?.reject(failure);
      return;
    }
    const hadFailed = this.failure !== undefined;
    this.#changes = [];
    this.#needsSync = false;
    this.failure = undefined;
    waiter?.resolve();
    for (const change of changes) change.committed?.();
    if (hadFailed) this.emit('recovered');
  }

  #fail(cause: unknown): AssentError {
    this.failures++;
    const isNew = this.failure === undefined;
    const fix =
      'Nothing is approved until it can: check the state folder’s disk or, if the store is damaged, restore a backup.';
    this.failure = new AssentError('store_unavailable', `The store cannot be written (${messageOf(cause)}). ${fix}`);
    this.#timer = setTimeout(() => this.#commit(), RETRY_MS);
    if (isNew) this.emit('failed', this.failure);
    return this.failure;
  }
}
