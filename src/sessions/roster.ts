// How a node of a fleet keeps its people in step with the hubs'. It stores them, so that a quorum of named people stays
// one while the fleet is out of reach.

import { AssentError } from '../protocol/errors.ts';
import { OWNER, type Role } from '../protocol/roles.ts';
import type { Core } from './core.ts';

/** The fleet's people, with nothing in it that a credential could be checked against. */
export type Roster = { name: string; role: Role; revoked: boolean; deviceIds: string[] }[];

/** Takes the place of a token's hash. No hash has a colon, so no token that a client sends can match it. */
export const fleetCredential = (deviceId: string): string => `fleet:${deviceId}`;

const isFleets = ({ tokenHash }: { tokenHash: string }): boolean => tokenHash.startsWith(fleetCredential(''));

/** A token that this daemon gave to its own "ana" would vote as the fleet's. */
export function requireNoLocalPeople({ people, office, authenticator }: Core): void {
  if (authenticator.tokenless) throw new AssentError('invalid_settings', '--no-auth cannot go with --nats.');
  const local = people
    .list()
    .filter(
      ({ name, invitations }) => name !== OWNER && (invitations.length > 0 || !people.devicesOf(name).every(isFleets)),
    );
  if (local.length > 0) {
    const names = local.map(({ name }) => name).join(', ');
    const fix = 'Start without --nats and revoke them, then invite them on a hub.';
    throw new AssentError(
      'invalid_settings',
      `A node takes its people from the fleet, and this one has its own: ${names}. ${fix}`,
    );
  }
  office.followsFleet = true;
}

export function followRoster({ people, office }: Core, roster: Roster): void {
  const listed = new Map(roster.map((person) => [person.name, person]));
  for (const { name, role } of people.list()) {
    const wanted = listed.get(name);
    const gone = !wanted || wanted.revoked || wanted.role !== role;
    const lost = people
      .devicesOf(name)
      .filter((device) => isFleets(device) && !wanted?.deviceIds.includes(device.deviceId));
    for (const deviceId of gone ? [undefined] : lost.map((device) => device.deviceId)) {
      if (deviceId === undefined) people.revoke(name);
      else people.revokeDevice(name, deviceId);
      office.audit({ type: 'revoked', name, deviceId, source: 'fleet' });
      office.revoked({}, name, deviceId);
    }
  }
  for (const { name, role, revoked, deviceIds } of roster) {
    if (people.roleOf(name) === undefined) {
      people.adopt({ name, role, revoked });
      if (!revoked) office.audit({ type: 'invited', name, role, source: 'fleet' });
    }
    for (const deviceId of deviceIds) {
      const tokenHash = fleetCredential(deviceId);
      if (people.deviceFor(tokenHash)) continue;
      people.adoptDevice({
        tokenHash,
        person: name,
        deviceId,
        label: 'through a hub',
        createdAt: new Date().toISOString(),
      });
    }
  }
  office.admitted();
}
