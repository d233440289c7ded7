import { AssentError } from '../../protocol/errors.ts';
import type { Role } from '../../protocol/roles.ts';
import { actorOf } from '../clients.ts';
import type { Core } from '../core.ts';
import type { Caller } from '../interface.ts';
import type { Handlers } from './types.ts';

function requireTokens({ authenticator }: Core): void {
  if (!authenticator.tokenless) return;
  throw new AssentError('token_required', 'With --no-auth everyone is the owner. Start the daemon without it first.');
}

function admit(core: Core, name: string, role: Role): void {
  core.people.add(name, role);
  // The first requester makes the daemon guarded.
  for (const { agent } of core.registry.live) agent.enforceMode();
}

function cutOff(core: Core, caller: Caller, name: string, deviceId?: string): void {
  core.store.audit.append({ type: 'revoked', ...actorOf(caller), name, deviceId });
  core.connections.revoke(name, deviceId);
  core.approvals.mediator.withdrawVotes((vote) => vote.person === name && (deviceId ?? vote.device) === vote.device);
}

export const peopleHandlers = {
  whoAmI: ({ people }, { principal: { person, role, deviceId }, loopback }) => ({
    name: person,
    role: role as Role,
    deviceId,
    loopback,
    voters: people.anyoneInvited ? 'people' : 'clients',
  }),

  addPerson(core, caller, { name, role, device }) {
    requireTokens(core);
    admit(core, name, role);
    const credential = core.people.addDevice(name, device);
    core.store.audit.append({ type: 'invited', ...actorOf(caller), name, role, deviceId: credential.deviceId });
    return credential;
  },

  invite(core, caller, { name, role: wanted, expiresInMs }) {
    requireTokens(core);
    if (wanted && core.people.roleOf(name)) {
      throw new AssentError('name_taken', `The name "${name}" is taken. To add a device for ${name}, give no role.`);
    }
    if (wanted) admit(core, name, wanted);
    const expires = new Date(Date.now() + expiresInMs);
    const { role, code } = core.people.invite(name, expires.getTime());
    const expiresAt = expires.toISOString();
    core.store.audit.append({ type: 'invited', ...actorOf(caller), name, role, expiresAt });
    // A fragment is never sent to a server, so neither a proxy's log nor a chat's link preview sees the code.
    return { name, role, code, link: `${core.options.baseUrl()}/#pair=${code}`, expiresAt };
  },

  pair({ people, store }, caller, { device: label }) {
    const credential = people.redeem(caller.principal.credentialHash, label);
    store.audit.append({ type: 'paired', ...actorOf(caller), device: credential.deviceId, label });
    return credential;
  },

  listPeople: ({ people }) => ({ people: people.list() }),

  revokePerson(core, caller, { name }) {
    core.people.revoke(name);
    cutOff(core, caller, name);
    core.grants.revokeWhere(({ grantedBy }) => grantedBy.includes(name), actorOf(caller));
    core.store.sessions.deleteClientsOf(name);
    for (const { clients } of core.registry.live) clients.removeWhere(({ person }) => person === name);
  },

  revokeDevice(core, caller, { name, deviceId }) {
    core.people.revokeDevice(name, deviceId);
    cutOff(core, caller, name, deviceId);
  },
} satisfies Partial<Handlers>;
