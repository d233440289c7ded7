// Connects notifications to one daemon's inbox, people and store. Nothing else in this folder knows of those.

import { messageOf } from '../protocol/errors.ts';
import type { DaemonEvent } from '../protocol/events.ts';
import type { Core } from '../sessions/core.ts';
import { EventBatch } from '../sessions/events/batch.ts';
import type { Principal } from '../sessions/interface.ts';
import { NotifierTable, type SubscriptionRecord } from '../store/notifications.ts';
import type { Listener } from './audience.ts';
import { Dispatcher } from './dispatcher.ts';
import { type Ending, idOf, isEnding } from './notice.ts';
import type { NotificationSettings } from './settings.ts';
import type { Announcement } from './surroundings.ts';

function holderOf({ authenticator }: Core, credentialHash: string): Principal | undefined {
  try {
    return authenticator.confirm(credentialHash);
  } catch {
    return undefined;
  }
}

function listenerOf(core: Core, subscription: SubscriptionRecord, sessionId: string): Listener | undefined {
  const { credentialHash, deviceId, loopback } = subscription;
  const holder = holderOf(core, credentialHash);
  if (!holder || holder.role === 'invitee') return undefined;
  const clients = core.people.anyoneInvited ? [] : (core.registry.peek(sessionId)?.clients.all ?? []);
  const publicClientIds = clients.filter((client) => client.deviceId === deviceId).map(({ publicId }) => publicId);
  return { name: holder.person, role: holder.role, loopback, publicClientIds };
}

/** A restart cancels what was open, but a crash may also have come just after a decision. The history knows which. */
function storedEnding({ store: { events } }: Core, { id, eventId = 0, notice }: Announcement): Ending | undefined {
  const after = (lastId: number) => events.batchAfter(notice.sessionId, lastId);
  for (let batch = after(eventId); batch; batch = after(batch.lastId)) {
    if (!batch.frames.includes(id)) continue;
    const endings = new EventBatch(batch.frames).events().filter(isEnding);
    const ending = endings.find((event) => idOf(event) === id);
    if (ending) return ending;
  }
  return undefined;
}

/** Returns what stops it. */
export function startNotifier(core: Core, settings: () => NotificationSettings): () => Promise<void> {
  const { store, inbox, log } = core;
  const table = store.push;
  const dispatcher = new Dispatcher<SubscriptionRecord>({
    inbox: inbox.state,
    settings,
    baseUrl: core.options.baseUrl,
    subscribers: {
      all: () => table.all(),
      find: (endpoint) => table.find(endpoint),
      delete: (subscription) => table.delete(subscription),
      keys: () => table.keys(),
      listenerOf: (subscription, sessionId) => listenerOf(core, subscription, sessionId),
    },
    outbox: new NotifierTable(store, 'outbox'),
    announced: new NotifierTable(store, 'announced'),
    settled: () => store.journal.settled(),
    log,
  });

  // This runs in the follow-up of a commit, which it must not break off.
  const hear = (event: DaemonEvent): void => {
    try {
      dispatcher.hear(event);
    } catch (error) {
      log('error', `Nobody could be notified: ${messageOf(error)}`, { stack: (error as Error).stack });
    }
  };
  dispatcher.resume((announcement) => storedEnding(core, announcement));
  inbox.on('change', hear);
  return async () => {
    // A store that has failed has nothing more to tell.
    await store.journal.settled().then(
      () => dispatcher.flush(),
      () => {},
    );
    inbox.off('change', hear);
    dispatcher.stop();
  };
}
