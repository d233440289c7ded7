import { AssentError } from '../../protocol/errors.ts';
import { OWNER, type Role } from '../../protocol/roles.ts';
import { actorOf } from '../clients.ts';
import type { Office } from '../office.ts';
import { requireRole } from '../roles.ts';
import type { Handlers } from './types.ts';

function requireAuthority({ authenticator, followsFleet }: Office, name: string): void {
  if (authenticator.tokenless) {
    throw new AssentError('token_required', 'With --no-auth everyone is the owner. Start the daemon without it first.');
  }
  if (followsFleet && name !== OWNER) {
    throw new AssentError('invalid_request', 'This node takes its people from the fleet. Ask a hub, with --url.');
  }
}

function admit(office: Office, name: string, role: Role): void {
  office.people.add(name, role);
  office.admitted();
}

/** The caller got an error in place of the token or link, so nobody holds it. Without `id`, the whole person goes. */
function takeBack(office: Office, name: string, id?: string): void {
  try {
    if (id === undefined) office.people.revoke(name);
    else office.people.revokeDevice(name, id);
  } catch {
    // Another call in the same commit has revoked it already.
    return;
  }
  office.audit({ type: 'revoked', name, deviceId: id, reason: 'store_unavailable' });
}

export const peopleHandlers = {
  whoAmI: ({ office }, { principal: { person, role, deviceId }, loopback }) => ({
    name: person,
    role: role as Role,
    deviceId,
    loopback,
    voters: office.people.anyoneInvited ? 'people' : 'clients',
  }),

  addPerson({ office }, caller, { name, role, device }) {
    requireAuthority(office, name);
    admit(office, name, role);
    const credential = office.people.addDevice(name, device);
    office.audit({ type: 'invited', ...actorOf(caller), name, role, deviceId: credential.deviceId });
    office.ifNotStored?.(() => takeBack(office, name));
    return credential;
  },

  invite({ office }, caller, { name, role: wanted, expiresInMs }) {
    requireAuthority(office, name);
    if (wanted && office.people.roleOf(name)) {
      throw new AssentError('name_taken', `The name "${name}" is taken. To add a device for ${name}, give no role.`);
    }
    if (wanted) admit(office, name, wanted);
    const expires = new Date(Date.now() + expiresInMs);
    const { role, code, linkId } = office.people.invite(name, expires.getTime());
    const expiresAt = expires.toISOString();
    office.audit({ type: 'invited', ...actorOf(caller), name, role, linkId, expiresAt });
    office.ifNotStored?.(() => takeBack(office, name, wanted ? undefined : linkId));
    // A fragment is never sent to a server, so neither a proxy's log nor a chat's link preview sees the code.
    return { name, role, linkId, code, link: `${office.baseUrl()}/#pair=${code}`, expiresAt };
  },

  pair({ office }, caller, { device: label }) {
    const credential = office.people.redeem(caller.principal.credentialHash, label);
    office.audit({ type: 'paired', ...actorOf(caller), device: credential.deviceId, label });
    office.ifNotStored?.(() => {
      takeBack(office, credential.name, credential.deviceId);
      office.people.reopen(caller.principal.credentialHash);
    });
    return credential;
  },

  listPeople: ({ office }) => ({ people: office.people.list() }),

  revokePerson({ office }, caller, { name }) {
    requireAuthority(office, name);
    office.people.revoke(name);
    office.audit({ type: 'revoked', ...actorOf(caller), name });
    office.revoked(actorOf(caller), name);
  },

  revokeDevice({ office }, caller, { name, deviceId }) {
    if (name !== caller.principal.person || deviceId !== caller.principal.deviceId) requireRole(caller, 'owner');
    requireAuthority(office, name);
    office.people.revokeDevice(name, deviceId);
    office.audit({ type: 'revoked', ...actorOf(caller), name, deviceId });
    office.revoked(actorOf(caller), name, deviceId);
  },
} satisfies Partial<Handlers<{ office: Office }>>;
