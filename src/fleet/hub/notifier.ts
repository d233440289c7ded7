// The hub that holds the lease sends the fleet's notifications.

import type { KV } from '@nats-io/kv';
import { Dispatcher } from '../../notify/dispatcher.ts';
import type { Shelf } from '../../notify/outbox.ts';
import type { NotificationSettings } from '../../notify/settings.ts';
import type { Subscribers } from '../../notify/surroundings.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { DaemonEvent, EventBody } from '../../protocol/events.ts';
import { envelopeOf } from '../../sessions/events/batch.ts';
import type { SubscriptionRecord } from '../../store/notifications.ts';
import { repeat } from '../repeat.ts';
import type { Fleet } from './fleet.ts';
import type { HubContext } from './handlers.ts';

const LOOK_AT_LEASE_MS = 250;

async function shelfIn<Item extends { id: string }>(bucket: KV, prefix: string, fleet: Fleet): Promise<Shelf<Item>> {
  const keys: string[] = [];
  for await (const key of await bucket.keys(`${prefix}.*`)) keys.push(key);
  const entries = await Promise.all(keys.map((key) => bucket.get(key)));
  const items = entries.flatMap((entry) => (entry?.operation === 'PUT' ? [entry.json<Item>()] : []));
  const keyOf = (id: string): string => `${prefix}.${Buffer.from(id).toString('hex')}`;
  const report = (error: unknown): void =>
    fleet.log('warn', `A notification may not survive this hub: ${messageOf(error)}`);
  return {
    all: () => items,
    save: (item) => void bucket.put(keyOf(item.id), JSON.stringify(item)).catch(report),
    delete: (id) => void bucket.delete(keyOf(id)).catch(report),
  };
}

function subscribersOf({ fleet: { ledger, authenticator }, push }: HubContext): Subscribers<SubscriptionRecord> {
  return {
    all: () => ledger.page.subscriptions,
    find: (wanted) => ledger.page.subscriptions.find(({ endpoint }) => endpoint === wanted),
    // If this fails, the next attempt to push finds the same reason to delete it.
    delete: (subscription) => void Promise.resolve(push.delete(subscription)).catch(() => {}),
    keys: () => push.keys(),
    listenerOf({ credentialHash }) {
      const holder = authenticator.find(credentialHash);
      return holder && { name: holder.person, role: holder.role, loopback: false, publicClientIds: [] };
    },
  };
}

/** Returns what stops it. */
async function dispatch(context: HubContext, bucket: KV, settings: () => NotificationSettings): Promise<() => void> {
  const { fleet, baseUrl } = context;
  const { inbox } = fleet;
  const dispatcher = new Dispatcher({
    inbox: inbox.state,
    settings,
    baseUrl,
    subscribers: subscribersOf(context),
    outbox: await shelfIn(bucket, 'outbox', fleet),
    announced: await shelfIn(bucket, 'announced', fleet),
    settled: async () => fleet.requireAvailable(),
    log: fleet.log,
  });
  dispatcher.resume(({ id, notice }) => fleet.directory.endingOf(notice.sessionId, id));

  // The hub before this one may not have got to what is waiting. A repeat has the same message id.
  const { pending, questions } = inbox.state.snapshot();
  const waiting: EventBody[] = [
    ...pending.map((data) => ({ type: 'permission_request', data }) as const),
    ...questions.map((data) => ({ type: 'question_asked', data }) as const),
  ];
  function hear(event: DaemonEvent): void {
    try {
      dispatcher.hear(event);
    } catch (error) {
      fleet.ignore(error);
    }
  }
  for (const event of waiting) hear(envelopeOf(undefined, event, {}));
  inbox.on('change', hear);
  return () => {
    inbox.off('change', hear);
    dispatcher.stop();
  };
}

/** Returns what stops it. */
export function startHubNotifier(context: HubContext, settings: () => NotificationSettings): () => void {
  const { storage, lease, log } = context.fleet;
  const stopping = new AbortController();
  const { signal } = stopping;
  let stopDispatching: (() => void) | undefined;
  const stepDown = (): void => {
    stopDispatching?.();
    stopDispatching = undefined;
  };

  void repeat({ what: 'send the notifications', everyMs: LOOK_AT_LEASE_MS, signal, log }, async () => {
    if (lease.held) stopDispatching ??= await dispatch(context, storage.notifications, settings);
    if (!lease.held || signal.aborted) stepDown();
  });

  return () => {
    stopping.abort();
    stepDown();
  };
}
