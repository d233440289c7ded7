import type { Authenticator } from '../identity/authenticator.ts';
import type { People } from '../identity/people.ts';
import type { Actor, AuditRecord } from '../protocol/audit.ts';
import type { Core } from './core.ts';

/** Where people are managed, and what follows from a change. A daemon has one, and so has the hub of a fleet. */
export interface Office {
  people: People;
  authenticator: Pick<Authenticator, 'tokenless'>;
  /** Set on a node of a fleet, which manages only its own owner's devices. */
  followsFleet?: boolean;
  baseUrl(): string;
  audit(record: AuditRecord): void;
  admitted(): void;
  /** Without a `deviceId`, the whole person. */
  revoked(by: Actor, name: string, deviceId?: string): void;
  /** For a store that tries a failed commit again later, when the caller has long been told that the call failed. */
  ifNotStored?(undo: () => void): void;
}

export function officeOf(core: Core): Office {
  return {
    people: core.people,
    authenticator: core.authenticator,
    baseUrl: core.options.baseUrl,
    audit: (record) => core.store.audit.append(record),
    admitted() {
      // The first requester makes the daemon guarded.
      for (const { agent } of core.registry.live) agent.enforceMode();
    },
    revoked(by, name, deviceId) {
      const isRevoked = ({ person, device }: Actor): boolean => person === name && (deviceId ?? device) === device;
      core.connections.closeRevoked();
      core.approvals.mediator.withdrawVotes(isRevoked);
      core.grants.revokeWhere(
        ({ grantedBy, devices = [] }) => grantedBy.includes(name) && (!deviceId || devices.includes(deviceId)),
        by,
      );
      if (deviceId === undefined) core.store.sessions.deleteClientsOf(name);
      for (const { clients, prompts } of core.registry.live) {
        clients.removeWhere(({ person, deviceId: device }) => isRevoked({ person, device }));
        prompts.dropQueued(isRevoked);
      }
    },
    ifNotStored: (undo) => void core.store.journal.settled().catch(undo),
  };
}
