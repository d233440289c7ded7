import type { Inbox } from '../protocol/inbox.ts';
import type { Log } from '../protocol/log.ts';
import type { PushAddress, PushKeys } from '../protocol/push.ts';
import type { Listener } from './audience.ts';
import type { Notice } from './notice.ts';
import type { Delivery, Shelf } from './outbox.ts';
import type { NotificationSettings } from './settings.ts';

export interface Subscriber extends PushAddress {
  person: string;
  deviceId: string;
}

/** Something that webhooks were told is waiting, and whose outcome they are owed. */
export interface Announcement {
  id: string;
  /** Of the event that raised it, in its session. */
  eventId: number | undefined;
  notice: Notice;
}

/** Asked anew before each attempt, so that an answer that has changed stops what is already queued. */
export interface Subscribers<Entry extends Subscriber> {
  all(): Entry[];
  find(endpoint: string): Entry | undefined;
  delete(subscriber: Entry): void;
  /** Undefined once the person or device is revoked. */
  listenerOf(subscriber: Entry, sessionId: string): Listener | undefined;
  keys(): PushKeys | undefined;
}

/** All that notifications need of the process that they run in. */
export interface Surroundings<Entry extends Subscriber = Subscriber> {
  /** What is waiting now. */
  inbox: Inbox;
  settings(): NotificationSettings;
  baseUrl(): string;
  subscribers: Subscribers<Entry>;
  outbox: Shelf<Delivery>;
  announced: Shelf<Announcement>;
  /** Resolves once what has happened so far is stored and shows in `inbox`. While it rejects, nothing is sent. */
  settled(): Promise<void>;
  log: Log;
}
