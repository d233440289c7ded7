import { AssentError } from '../protocol/errors.ts';
import { MAX_STREAMS } from '../protocol/limits.ts';
import type { Principal } from './interface.ts';

interface Connection {
  deviceId: string;
  onRevoked(): void;
}

/** Whatever stays open on the strength of a credential, so that revoking the credential can close it. */
export class Connections {
  readonly #byPerson = new Map<string, Set<Connection>>();

  get count(): number {
    return [...this.#byPerson.values()].reduce((sum, connections) => sum + connections.size, 0);
  }

  requireRoom({ person }: Principal): void {
    if ((this.#byPerson.get(person)?.size ?? 0) < MAX_STREAMS) return;
    const message = `You have ${MAX_STREAMS} streams open. Close some first.`;
    throw new AssentError('subscriber_limit_exceeded', message, { limit: MAX_STREAMS });
  }

  /** Returns what removes it again. */
  add({ person, deviceId }: Principal, onRevoked: () => void): () => void {
    const connection = { deviceId, onRevoked };
    const connections = this.#byPerson.get(person) ?? new Set();
    this.#byPerson.set(person, connections.add(connection));
    return () => connections.delete(connection);
  }

  /** Without a `deviceId`, all of the person's. */
  revoke(person: string, deviceId?: string): void {
    const connections = this.#byPerson.get(person) ?? new Set();
    for (const connection of connections) {
      if (deviceId !== undefined && connection.deviceId !== deviceId) continue;
      connections.delete(connection);
      connection.onRevoked();
    }
  }
}
