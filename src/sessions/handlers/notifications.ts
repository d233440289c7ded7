import { ECDH } from 'node:crypto';
import { AssentError } from '../../protocol/errors.ts';
import { isPushService, type PushKeys } from '../../protocol/push.ts';
import type { SubscriptionRecord } from '../../store/notifications.ts';
import type { Core } from '../core.ts';
import type { Handlers } from './types.ts';

/** Where push subscriptions are kept: in a daemon's store, or in a fleet's ledger. */
export interface PushDesk {
  pushOrigins(): readonly string[];
  keys(): PushKeys | undefined;
  /** The first pair stays. Resolves once `keys` has one. */
  offerKeys(keys: PushKeys): Promise<void>;
  save(record: SubscriptionRecord): void | Promise<void>;
  delete(which: Pick<SubscriptionRecord, 'endpoint' | 'person'>): void | Promise<void>;
}

export function pushDeskOf(core: Core): PushDesk {
  const table = core.store.push;
  return {
    pushOrigins: () => core.settings.notifications.pushOrigins,
    keys: () => table.keys(),
    offerKeys(keys) {
      table.offerKeys(keys);
      return core.store.journal.settled();
    },
    save: (record) => table.save(record),
    delete: (which) => table.delete(which),
  };
}

async function pushKeysOf(push: PushDesk): Promise<PushKeys> {
  for (;;) {
    const keys = push.keys();
    if (keys) return keys;
    await push.offerKeys((await import('web-push')).generateVAPIDKeys());
  }
}

function requireCurvePoint(p256dh: string): void {
  try {
    ECDH.convertKey(p256dh, 'prime256v1', 'base64url');
  } catch {
    throw new AssentError('invalid_request', 'keys.p256dh: not a P-256 public key', { field: 'keys.p256dh' });
  }
}

function requirePushService(push: PushDesk, endpoint: string): void {
  if (isPushService(endpoint, push.pushOrigins())) return;
  const fix = 'The operator can add its origin to notifications.pushOrigins in the settings.';
  throw new AssentError('invalid_request', `endpoint: not on a known push service. ${fix}`, { field: 'endpoint' });
}

export const notificationHandlers = {
  pushKey: async ({ push }) => ({ publicKey: (await pushKeysOf(push)).publicKey }),

  subscribePush({ push }, { principal: { person, deviceId, credentialHash }, loopback }, { endpoint, keys }) {
    requirePushService(push, endpoint);
    requireCurvePoint(keys.p256dh);
    if (!push.keys()) throw new AssentError('invalid_request', 'Subscribe with the key from GET /push/key.');
    return push.save({ endpoint, keys, person, deviceId, credentialHash, loopback });
  },

  unsubscribePush: ({ push }, { principal: { person } }, { endpoint }) => push.delete({ endpoint, person }),
} satisfies Partial<Handlers<{ push: PushDesk }>>;
