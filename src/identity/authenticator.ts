import { AssentError } from '../protocol/errors.ts';
import { MAX_FAILED_CREDENTIALS_PER_WINDOW } from '../protocol/limits.ts';
import { OWNER, type Role, type Standing } from '../protocol/roles.ts';
import type { People } from './people.ts';
import { RateLimit } from './rate-limit.ts';
import { digest } from './secrets.ts';

/** Whom a credential proves its holder to be. */
export interface Principal {
  person: string;
  role: Standing;
  deviceId: string;
  /** Lets the daemon check, on each call of a long connection, that the credential still stands. */
  credentialHash: string;
}

export class Authenticator {
  readonly #ownerHash: string | undefined;
  readonly #failures = new RateLimit(MAX_FAILED_CREDENTIALS_PER_WINDOW);

  /** With no `ownerToken`, everyone is the owner. */
  constructor(
    public people: People,
    ownerToken: string | undefined,
    private readonly ownerDeviceId = 'owner-token',
  ) {
    this.#ownerHash = ownerToken === undefined ? undefined : digest(ownerToken);
  }

  get tokenless(): boolean {
    return this.#ownerHash === undefined;
  }

  /** Only failures count against an address, and a valid credential passes whatever that count. */
  authenticate(credential: string | undefined, address: string): Principal {
    try {
      return this.confirm(credential ? digest(credential) : '');
    } catch (error) {
      if (!credential || this.#failures.admit(address)) throw error;
      throw new AssentError('too_many_attempts', 'Too many wrong credentials came from this address. Wait a minute.');
    }
  }

  /** The person whose token this is, if it still stands. */
  find(credentialHash: string): (Principal & { role: Role }) | undefined {
    if (this.tokenless || credentialHash === this.#ownerHash) {
      return { person: OWNER, role: 'owner', deviceId: this.ownerDeviceId, credentialHash };
    }
    const device = this.people.deviceFor(credentialHash);
    const role = device && this.people.roleOf(device.person);
    return device && role && { person: device.person, role, deviceId: device.deviceId, credentialHash };
  }

  /** Like `find`, but an open invitation passes too, and a failure says why. */
  confirm(credentialHash: string): Principal {
    const holder = this.find(credentialHash);
    if (holder) return holder;
    const invitation = this.people.invitationFor(credentialHash);
    if (!invitation) {
      const fix = 'Send `Authorization: Bearer TOKEN`; the start-up lines say where the owner token is.';
      throw new AssentError('unauthorized', `The credential is missing, wrong or revoked. ${fix}`);
    }
    if (invitation.used) throw new AssentError('invitation_used', 'This link has been used. Ask for a new one.');
    if (invitation.expiresAt <= Date.now()) {
      throw new AssentError('invitation_expired', 'This link has expired. Ask for a new one.');
    }
    return { person: invitation.person, role: 'invitee', deviceId: 'invitation', credentialHash };
  }
}
