import { setTimeout as sleep } from 'node:timers/promises';
import { People, type PeopleStore } from '../../identity/people.ts';
import type { AuditEntry, AuditRecord } from '../../protocol/audit.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { PushKeys } from '../../protocol/push.ts';
import { OWNER } from '../../protocol/roles.ts';
import type { Roster } from '../../sessions/roster.ts';
import { chainHash, EMPTY_CHAIN } from '../../store/audit-chain.ts';
import type { SubscriptionRecord } from '../../store/notifications.ts';
import type { DeviceRecord, InvitationRecord, PersonRecord } from '../../store/people.ts';
import { isConflict, type Nats } from '../connection.ts';
import { newSigningKey } from '../statement.ts';
import { PEOPLE_BUCKET, PEOPLE_CHANGED } from '../subjects.ts';
import { persisting, type Storage } from './storage.ts';

const KEY = 'ledger';
const SUBJECT = `$KV.${PEOPLE_BUCKET}.${KEY}`;
/** What NATS takes in one message by default, less room for headers: some 3,000 devices. */
const MAX_LEDGER_BYTES = 1_000_000;
const MAX_ATTEMPTS = 50;
const BACK_OFF_MS = 20;
/** Time for the other hubs to hear of a change, so that a new token works on whichever is asked next. */
const SPREAD_MS = 50;

/** The device id of whoever holds the hubs' owner token. */
export const HUB_OWNER_DEVICE = 'hub-token';

/** All that hubs share. It is one value, so that a change and its audit entries are stored together or not at all. */
export interface Page {
  signingKey: string;
  people: Record<string, PersonRecord>;
  devices: Record<string, DeviceRecord>;
  invitations: Record<string, InvitationRecord>;
  /** The end of the hubs' audit chain: the last entry known to be in the stream, and all after it. */
  audit: AuditEntry[];
  pushKeys?: PushKeys;
  subscriptions: SubscriptionRecord[];
}

function storeOver({ people, devices, invitations }: Page): PeopleStore {
  return {
    people: () => Object.values(people),
    devices: () => Object.values(devices),
    invitations: () => Object.values(invitations),
    savePerson: (person) => void Object.assign(people, { [person.name]: person }),
    saveDevice: (device) => void Object.assign(devices, { [device.tokenHash]: device }),
    deleteDevice: (tokenHash) => void delete devices[tokenHash],
    saveInvitation: (invitation) => void Object.assign(invitations, { [invitation.codeHash]: invitation }),
    deleteInvitation: (codeHash) => void delete invitations[codeHash],
  };
}

/** Also drops the entries before `publishedThrough`, which the stream has. */
export function appendAudit(page: Page, record: AuditRecord, publishedThrough: number): void {
  const head = page.audit.at(-1) ?? EMPTY_CHAIN;
  const body = JSON.stringify({ seq: head.seq + 1, at: new Date().toISOString(), ...record });
  const entry = { ...JSON.parse(body), hash: chainHash(head.hash, body) };
  page.audit = [...page.audit.filter(({ seq }) => seq >= publishedThrough), entry];
}

/** The fleet's people and credential hashes: kept in JetStream, with a copy in each hub. */
export class Ledger {
  revision = 0;
  page: Page = { signingKey: newSigningKey(), people: {}, devices: {}, invitations: {}, audit: [], subscriptions: [] };
  people = new People(storeOver(this.page));
  /** When the copy was last known to be the latest. */
  confirmedAt = 0;
  onChange: (() => void) | undefined;

  private constructor(
    private readonly nats: Nats,
    private readonly storage: Storage,
  ) {}

  static async open(nats: Nats, storage: Storage, onError: (error: unknown) => void): Promise<Ledger> {
    const ledger = new Ledger(nats, storage);
    nats.subscribe(PEOPLE_CHANGED, () => void ledger.sync().catch(onError), onError);
    await persisting(async () => {
      await ledger.sync();
      if (ledger.revision === 0) await ledger.change(() => {});
    });
    return ledger;
  }

  get roster(): Roster {
    const owner: PersonRecord = { name: OWNER, role: 'owner', revoked: false };
    return [owner, ...Object.values(this.page.people)].map((person) => {
      const deviceIds = this.people.devicesOf(person.name).map(({ deviceId }) => deviceId);
      return { ...person, deviceIds: person === owner ? [HUB_OWNER_DEVICE, ...deviceIds] : deviceIds };
    });
  }

  async sync(): Promise<void> {
    const [askedAt, known] = [Date.now(), this.revision];
    const entry = await this.storage.people.get(KEY);
    if ((entry?.revision ?? 0) < known) throw new Error('JetStream holds an older list of people than this hub');
    if (entry && entry.revision > this.revision) this.#adopt(entry.json<Page>(), entry.revision);
    this.confirmedAt = Math.max(this.confirmedAt, askedAt);
  }

  /** Runs `edit` on a copy of the latest page, and again if another hub has changed that meanwhile. */
  async change<Result>(edit: (page: Page, people: People) => Result | Promise<Result>): Promise<Result> {
    try {
      for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
        await this.sync();
        const [page, previous] = [structuredClone(this.page), this.revision];
        const result = await edit(page, new People(storeOver(page)));
        const revision = await this.#write(page, previous).catch((error: unknown) => {
          if (!isConflict(error)) throw error;
        });
        if (revision === undefined) {
          await sleep(Math.random() * attempt * BACK_OFF_MS);
          continue;
        }
        if (revision > this.revision) this.#adopt(page, revision);
        this.nats.publish(PEOPLE_CHANGED, '');
        await sleep(SPREAD_MS);
        return result;
      }
      throw new AssentError('limit_exceeded', 'Too many changes came at once, and this one was not made. Try again.');
    } catch (error) {
      if (error instanceof AssentError) throw error;
      const consequence = 'The change may or may not have been made.';
      throw new AssentError('fleet_unavailable', `JetStream did not answer (${messageOf(error)}). ${consequence}`);
    }
  }

  async #write(page: Page, previous: number): Promise<number> {
    const text = JSON.stringify(page);
    const { length } = JSON.stringify(this.page.devices);
    const onlyRevokes = JSON.stringify(page.devices).length < length;
    if (Buffer.byteLength(text) > MAX_LEDGER_BYTES && !onlyRevokes) {
      throw new AssentError('limit_exceeded', 'The fleet has no room for more people or devices. Revoke some first.');
    }
    // The bucket has this one key, so its stream's last sequence is the second guard that `isConflict` calls for.
    const expect = { lastSubjectSequence: previous, lastSequence: previous };
    return (await this.storage.manager.jetstream().publish(SUBJECT, text, { expect })).seq;
  }

  #adopt(page: Page, revision: number): void {
    this.page = page;
    this.revision = revision;
    this.people = new People(storeOver(page));
    this.onChange?.();
  }
}
