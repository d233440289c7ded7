import { digest } from '../identity/secrets.ts';
import { AssentError } from '../protocol/errors.ts';
import type { KeyUse } from '../store/idempotency.ts';
import type { Store } from '../store/store.ts';

const MAX_KEY_LENGTH = 256;

/** Runs a call once for each key, however often it is retried and across restarts. */
export class Idempotency {
  /** The calls whose results the store does not have yet. */
  readonly #unstored = new Map<string, { inputHash: string; result: Promise<unknown> }>();

  constructor(private readonly store: Store) {}

  /** A key is its `person`'s own. `request` is all that must be the same on a retry. */
  once(person: string, key: string, request: unknown, run: () => unknown): unknown {
    if (key === '' || key.length > MAX_KEY_LENGTH) {
      throw new AssentError('invalid_request', `Idempotency-Key: expected 1 to ${MAX_KEY_LENGTH} characters`);
    }
    const keyHash = digest(`${person} ${key}`);
    const inputHash = digest(JSON.stringify(request));
    const earlier = this.#unstored.get(keyHash) ?? this.store.idempotency.find(keyHash);
    if (earlier) return resultOf(earlier, inputHash);

    const { idempotency, journal } = this.store;
    // The claim shares a commit with the call's first effects, so neither is ever stored without the other.
    idempotency.save(keyHash, { inputHash, result: null });
    const result = (async () => {
      try {
        const value = await run();
        idempotency.save(keyHash, { inputHash, result: JSON.stringify(value) });
        return value;
      } catch (error) {
        idempotency.delete(keyHash);
        throw error;
      } finally {
        journal.write({ apply() {}, committed: () => this.#unstored.delete(keyHash) }, 'now');
      }
    })();
    this.#unstored.set(keyHash, { inputHash, result });
    return result;
  }
}

function resultOf(earlier: KeyUse | { inputHash: string; result: Promise<unknown> }, inputHash: string): unknown {
  if (earlier.inputHash !== inputHash) {
    throw new AssentError('idempotency_conflict', 'This Idempotency-Key was used for a different call. Use a new one.');
  }
  if (earlier.result === null) {
    const message =
      'The daemon stopped during this call, which may have had its effect. To run it again, use a new key.';
    throw new AssentError('idempotency_interrupted', message);
  }
  return typeof earlier.result === 'string' ? JSON.parse(earlier.result) : earlier.result;
}
