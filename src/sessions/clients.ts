import { digest, newPublicId, newSecret } from '../identity/secrets.ts';
import type { Actor } from '../protocol/audit.ts';
import { AssentError, InvalidClientIdError } from '../protocol/errors.ts';
import type { Origin } from '../protocol/events.ts';
import { MAX_CLIENTS_PER_SESSION } from '../protocol/limits.ts';
import type { ClientRecord, SessionTable } from '../store/sessions.ts';
import type { Caller } from './interface.ts';

export interface Client extends ClientRecord {
  lastSeenAt: number;
  streams: number;
  /** Never stored: after a restart nobody could vote as it, yet it would count towards a quorum. */
  transient?: boolean | undefined;
}

export function requireWellFormed(clientId: string | undefined): void {
  if (clientId !== undefined && !/^[A-Za-z0-9._:-]{1,128}$/.test(clientId)) throw new InvalidClientIdError();
}

export function actorOf({ principal, address }: Caller, client?: Client): Actor {
  return { person: principal.person, client: client?.publicId, device: principal.deviceId, address };
}

export const originOf = (actor: Actor): Origin => ({ originatorClientId: actor.client, person: actor.person });

/** The clients attached to one session. A client id is the public id, a dot and a secret. */
export class Clients {
  readonly #byPublicId = new Map<string, Client>();

  constructor(
    private readonly sessionId: string,
    private readonly table: SessionTable,
  ) {
    for (const record of table.clientsOf(sessionId)) {
      this.#byPublicId.set(record.publicId, { ...record, lastSeenAt: Date.now(), streams: 0 });
    }
  }

  get all(): Client[] {
    return [...this.#byPublicId.values()];
  }

  /** The caller's own client, if it sent a valid id. That also counts as a sign of life. */
  find({ clientId, principal }: Caller): Client | undefined {
    if (clientId === undefined) return undefined;
    const client = this.#byPublicId.get(clientId.slice(0, clientId.indexOf('.')));
    if (client?.person !== principal.person || client.secretHash !== digest(clientId)) return undefined;
    client.lastSeenAt = Date.now();
    return client;
  }

  /** Who is acting. A caller may leave out the client id, but not send a wrong one. */
  identify(caller: Caller): Actor {
    const client = this.find(caller);
    if (!client && caller.clientId !== undefined) throw new InvalidClientIdError(this.sessionId);
    return actorOf(caller, client);
  }

  /** Keeps the caller's id if it is valid here, and makes a new one otherwise. */
  attach(caller: Caller): { clientId: string; publicClientId: string } {
    const known = this.find(caller);
    const { client, clientId } = known ? { client: known, clientId: `${caller.clientId}` } : this.#create(caller);
    client.attachments++;
    this.#save(client);
    return { clientId, publicClientId: client.publicId };
  }

  detach(caller: Caller): void {
    const client = this.find(caller);
    if (!client) return;
    if (--client.attachments > 0) this.#save(client);
    else this.removeWhere((other) => other === client);
  }

  removeWhere(matches: (client: Client) => boolean): void {
    for (const { publicId } of this.all.filter(matches)) {
      this.#byPublicId.delete(publicId);
      this.table.deleteClient(this.sessionId, publicId);
    }
  }

  #save(client: Client): void {
    if (!client.transient) this.table.saveClient(this.sessionId, client);
  }

  #create({ principal: { person, deviceId }, transient }: Caller): { client: Client; clientId: string } {
    const crowded = this.#byPublicId.size >= MAX_CLIENTS_PER_SESSION;
    if (crowded && this.all.filter((client) => client.person === person).length >= MAX_CLIENTS_PER_SESSION) {
      const message = `You have ${MAX_CLIENTS_PER_SESSION} clients on this session. Reuse a client id, or detach some.`;
      throw new AssentError('limit_exceeded', message, { limit: MAX_CLIENTS_PER_SESSION });
    }
    const publicId = newPublicId('client_');
    const clientId = newSecret(`${publicId}.`);
    const client = {
      publicId,
      secretHash: digest(clientId),
      person,
      deviceId,
      attachments: 0,
      lastSeenAt: Date.now(),
      streams: 0,
      transient,
    };
    this.#byPublicId.set(publicId, client);
    return { client, clientId };
  }
}
