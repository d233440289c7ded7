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
      core.connections.closeRevoked();
      core.approvals.mediator.withdrawVotes(
        (vote) => vote.person === name && (deviceId ?? vote.device) === vote.device,
      );
      if (deviceId !== undefined) return;
      core.grants.revokeWhere(({ grantedBy }) => grantedBy.includes(name), by);
      core.store.sessions.deleteClientsOf(name);
      for (const { clients, prompts } of core.registry.live) {
        clients.removeWhere(({ person }) => person === name);
        prompts.dropQueuedOf(name);
      }
    },
  };
}
