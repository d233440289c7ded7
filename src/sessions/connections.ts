import { AssentError } from '../protocol/errors.ts';
import { MAX_STREAMS } from '../protocol/limits.ts';
import type { Feed, Principal, Sink, Subscription } from './interface.ts';

interface Connection {
  principal: Principal;
  onRevoked(): void;
}

/** Whatever stays open on the strength of a credential, so that revoking the credential can close it. */
export class Connections {
  readonly #byPerson = new Map<string, Set<Connection>>();

  /** `confirm` throws if a credential no longer stands. */
  constructor(private readonly confirm: (principal: Principal) => void) {}

  get count(): number {
    return [...this.#byPerson.values()].reduce((sum, connections) => sum + connections.size, 0);
  }

  /** Returns what removes it again. */
  add(principal: Principal, onRevoked: () => void): () => void {
    this.#admit(principal);
    const connection = { principal, onRevoked };
    const connections = this.#byPerson.get(principal.person) ?? new Set();
    this.#byPerson.set(principal.person, connections.add(connection));
    return () => connections.delete(connection);
  }

  /** A feed that counts against its reader's limit, and ends when their credential is revoked. */
  feed(principal: Principal, epoch: string, subscribe: (sink: Sink) => Subscription): Feed {
    this.#admit(principal);
    const open = (sink: Sink): Subscription => {
      const stopWatching = this.add(principal, () => {
        subscription.close();
        sink.end();
      });
      const end = (): void => {
        stopWatching();
        sink.end();
      };
      const subscription = subscribe({ write: (batch) => sink.write(batch), end });
      const close = (): void => {
        stopWatching();
        subscription.close();
      };
      return { resume: () => subscription.resume(), close };
    };
    return { epoch, open };
  }

  /** Closes those whose credential no longer stands. */
  closeRevoked(): void {
    for (const connections of this.#byPerson.values()) {
      for (const connection of connections) {
        try {
          this.confirm(connection.principal);
        } catch {
          connections.delete(connection);
          connection.onRevoked();
        }
      }
    }
  }

  #admit(principal: Principal): void {
    this.confirm(principal);
    if ((this.#byPerson.get(principal.person)?.size ?? 0) < MAX_STREAMS) return;
    const message = `You have ${MAX_STREAMS} streams open. Close some first.`;
    throw new AssentError('subscriber_limit_exceeded', message, { limit: MAX_STREAMS });
  }
}
