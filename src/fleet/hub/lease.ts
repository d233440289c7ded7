import type { KV } from '@nats-io/kv';
import { isConflict } from '../connection.ts';
import { LEASE_MS } from './storage.ts';

const KEY = 'leader';

/** Picks the one hub that does what only one may: whichever holds a key that expires unless it is renewed. */
export class Lease {
  #term: { revision: number; askedAt: number } | undefined;

  constructor(private readonly bucket: KV) {}

  /** It ends here well before another hub can see the key expire. */
  get held(): boolean {
    return this.#term !== undefined && Date.now() - this.#term.askedAt < LEASE_MS / 2;
  }

  /** Takes the lease if it is free, or renews it. Of two hubs that race and both get through, one fails to renew. */
  async keep(): Promise<void> {
    const [askedAt, term] = [Date.now(), this.#term];
    try {
      if (!term && (await this.bucket.get(KEY))?.operation === 'PUT') return;
      const revision = await (term ? this.bucket.update(KEY, '', term.revision) : this.bucket.create(KEY, ''));
      this.#term = { revision, askedAt };
    } catch (error) {
      if (!isConflict(error)) throw error;
      this.#term = undefined;
    }
  }

  /** Lets another hub take over at once. */
  async release(): Promise<void> {
    const previousSeq = this.#term?.revision;
    this.#term = undefined;
    if (previousSeq) await this.bucket.delete(KEY, { previousSeq }).catch(() => {});
  }
}
