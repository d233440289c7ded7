import { AssentError } from '../protocol/errors.ts';
import { MAX_DEVICES_PER_PERSON, MAX_INVITATION_MS, MAX_PEOPLE } from '../protocol/limits.ts';
import type { Credential, PersonSummary } from '../protocol/operations/people.ts';
import { mayActAs, OWNER, type Role } from '../protocol/roles.ts';
import type { DeviceRecord, InvitationRecord, PeopleTable, PersonRecord } from '../store/people.ts';
import { looksAlike } from './names.ts';
import { digest, newPublicId, newSecret } from './secrets.ts';

/** SQLite in a daemon, JetStream in a hub. */
export type PeopleStore = Pick<PeopleTable, keyof PeopleTable>;

const isOpen = (invitation: InvitationRecord): boolean => !invitation.used && invitation.expiresAt > Date.now();

/** A public name for an invitation. Hashed once more, so that it shows nothing of what is stored. */
const linkIdOf = ({ codeHash }: InvitationRecord): string =>
  `link_${Buffer.from(digest(codeHash), 'base64url').toString('hex', 0, 6)}`;

/** People, their devices and their invitations: held in memory, and written through to the store. */
export class People {
  readonly #people = new Map<string, PersonRecord>([[OWNER, { name: OWNER, role: 'owner', revoked: false }]]);
  readonly #devices = new Map<string, DeviceRecord>();
  readonly #invitations = new Map<string, InvitationRecord>();

  constructor(private readonly table: PeopleStore) {
    for (const person of table.people()) this.#people.set(person.name, person);
    for (const device of table.devices()) this.#devices.set(device.tokenHash, device);
    for (const invitation of table.invitations()) this.#invitations.set(invitation.codeHash, invitation);
  }

  /** True from the first invitation on, for good. */
  get anyoneInvited(): boolean {
    return this.#people.size > 1;
  }

  /** Undefined for someone unknown or revoked. */
  roleOf(name: string): Role | undefined {
    const person = this.#people.get(name);
    return person && !person.revoked ? person.role : undefined;
  }

  namesWith(needed: Role): string[] {
    return this.#current()
      .filter(({ role }) => mayActAs(role, needed))
      .map(({ name }) => name);
  }

  hasAny(role: Role): boolean {
    return this.#current().some((person) => person.role === role);
  }

  deviceFor(tokenHash: string): DeviceRecord | undefined {
    return this.#devices.get(tokenHash);
  }

  invitationFor(codeHash: string): InvitationRecord | undefined {
    return this.#invitations.get(codeHash);
  }

  list(): PersonSummary[] {
    return this.#current().map(({ name, role }) => ({
      name,
      role,
      devices: this.devicesOf(name).map(({ deviceId, label, createdAt }) => ({ deviceId, label, createdAt })),
      invitations: this.#invitationsOf(name)
        .filter(isOpen)
        .map((open) => ({ linkId: linkIdOf(open), expiresAt: new Date(open.expiresAt).toISOString() })),
    }));
  }

  /** The name, of someone current or revoked, that is `name` or could be mistaken for it. */
  lookAlikeOf(name: string): string | undefined {
    return this.#people.has(name) ? name : [...this.#people.keys()].find((other) => looksAlike(other, name));
  }

  add(name: string, role: Role): void {
    const holder = this.lookAlikeOf(name);
    if (holder !== undefined && (holder !== name || this.roleOf(name))) {
      const problem = holder === name ? 'is taken' : `could be mistaken for "${holder}"`;
      throw new AssentError('name_taken', `The name "${name}" ${problem}. Choose another.`);
    }
    if (this.#current().length >= MAX_PEOPLE) {
      throw new AssentError('limit_exceeded', `A daemon takes ${MAX_PEOPLE} people. Revoke someone first.`);
    }
    this.adopt({ name, role, revoked: false });
  }

  addDevice(name: string, label: string): Credential {
    const { role } = this.#require(name);
    if (this.devicesOf(name).length >= MAX_DEVICES_PER_PERSON) {
      throw new AssentError('limit_exceeded', `${name} has ${MAX_DEVICES_PER_PERSON} devices. Revoke one first.`);
    }
    const [token, deviceId] = [newSecret('assent_'), newPublicId('dev_')];
    const device = { tokenHash: digest(token), person: name, deviceId, label, createdAt: new Date().toISOString() };
    this.adoptDevice(device);
    return { name, role, deviceId, token };
  }

  /** Spent invitations are kept for a while, so that their holders can be told why they fail. */
  invite(name: string, expiresAt: number): { role: Role; code: string; linkId: string } {
    const { role } = this.#require(name);
    const earlier = this.#invitationsOf(name);
    if (earlier.filter(isOpen).length >= MAX_DEVICES_PER_PERSON) {
      throw new AssentError('limit_exceeded', `${name} has ${MAX_DEVICES_PER_PERSON} unused links. Revoke one first.`);
    }
    const spent = earlier.filter((invitation) => !isOpen(invitation)).sort((a, b) => b.expiresAt - a.expiresAt);
    const forgettable = (invitation: InvitationRecord, rank: number): boolean =>
      rank >= MAX_DEVICES_PER_PERSON || invitation.expiresAt < Date.now() - MAX_INVITATION_MS;
    for (const invitation of spent.filter(forgettable)) this.#deleteInvitation(invitation);

    const code = newSecret('invite_');
    const invitation = { codeHash: digest(code), person: name, expiresAt, used: false };
    this.#invitations.set(invitation.codeHash, invitation);
    this.table.saveInvitation(invitation);
    return { role, code, linkId: linkIdOf(invitation) };
  }

  /** The caller has checked that the invitation is still open. */
  redeem(codeHash: string, label: string): Credential {
    const invitation = this.#invitations.get(codeHash);
    if (!invitation) throw new Error('There is no such invitation.');
    const credential = this.addDevice(invitation.person, label);
    invitation.used = true;
    this.table.saveInvitation(invitation);
    return credential;
  }

  /** Makes a link usable again, after a pairing that failed. */
  reopen(codeHash: string): void {
    const invitation = this.#invitations.get(codeHash);
    if (!invitation) return;
    invitation.used = false;
    this.table.saveInvitation(invitation);
  }

  revoke(name: string): void {
    const person = this.#require(name);
    if (name === OWNER)
      throw new AssentError('invalid_request', 'The owner cannot be revoked. Revoke a device instead.');
    this.adopt({ ...person, revoked: true });
    for (const invitation of this.#invitationsOf(name)) this.#deleteInvitation(invitation);
    for (const device of this.devicesOf(name)) this.#deleteDevice(device);
  }

  /** An unused link is a device to be, so `id` may be that of either. */
  revokeDevice(name: string, id: string): void {
    this.#require(name);
    const device = this.devicesOf(name).find(({ deviceId }) => deviceId === id);
    const link = this.#invitationsOf(name).find((invitation) => isOpen(invitation) && linkIdOf(invitation) === id);
    if (device) this.#deleteDevice(device);
    else if (link) this.#deleteInvitation(link);
    else
      throw new AssentError(
        'device_not_found',
        `${name} has no such device or unused link. \`assent people\` lists them.`,
      );
  }

  #require(name: string): PersonRecord {
    const person = this.#people.get(name);
    if (person && !person.revoked) return person;
    throw new AssentError('person_not_found', `Nobody is named "${name}". To add a person, give a role.`);
  }

  /** Takes a record as it is, from whoever has checked it. */
  adopt(person: PersonRecord): void {
    this.#people.set(person.name, person);
    this.table.savePerson(person);
  }

  adoptDevice(device: DeviceRecord): void {
    this.#devices.set(device.tokenHash, device);
    this.table.saveDevice(device);
  }

  #current(): PersonRecord[] {
    return [...this.#people.values()].filter(({ revoked }) => !revoked);
  }

  devicesOf(name: string): DeviceRecord[] {
    return [...this.#devices.values()].filter(({ person }) => person === name);
  }

  #invitationsOf(name: string): InvitationRecord[] {
    return [...this.#invitations.values()].filter(({ person }) => person === name);
  }

  #deleteDevice({ tokenHash }: DeviceRecord): void {
    this.#devices.delete(tokenHash);
    this.table.deleteDevice(tokenHash);
  }

  #deleteInvitation({ codeHash }: InvitationRecord): void {
    this.#invitations.delete(codeHash);
    this.table.deleteInvitation(codeHash);
  }
}
