import { ECDH } from 'node:crypto';
import { AssentError } from '../../protocol/errors.ts';
import { isPushService, type PushKeys } from '../../protocol/push.ts';
import { PushTable } from '../../store/notifications.ts';
import type { Core } from '../core.ts';
import type { Handlers } from './types.ts';

async function pushKeysOf({ store }: Core): Promise<PushKeys> {
  const table = new PushTable(store);
  for (;;) {
    const keys = table.keys();
    if (keys) return keys;
    table.offerKeys((await import('web-push')).generateVAPIDKeys());
    await store.journal.settled();
  }
}

function requireCurvePoint(p256dh: string): void {
  try {
    ECDH.convertKey(p256dh, 'prime256v1', 'base64url');
  } catch {
    throw new AssentError('invalid_request', 'keys.p256dh: not a P-256 public key', { field: 'keys.p256dh' });
  }
}

function requirePushService({ settings }: Core, endpoint: string): void {
  const { notifications } = settings as { notifications?: { pushOrigins: string[] } };
  if (isPushService(endpoint, notifications?.pushOrigins ?? [])) return;
  const fix = 'The operator can add its origin to notifications.pushOrigins in the settings.';
  throw new AssentError('invalid_request', `endpoint: not on a known push service. ${fix}`, { field: 'endpoint' });
}

export const notificationHandlers = {
  pushKey: async (core) => ({ publicKey: (await pushKeysOf(core)).publicKey }),

  subscribePush(core, { principal: { person, deviceId, credentialHash }, loopback }, { endpoint, keys }) {
    requirePushService(core, endpoint);
    requireCurvePoint(keys.p256dh);
    const table = new PushTable(core.store);
    if (!table.keys()) throw new AssentError('invalid_request', 'Subscribe with the key from GET /push/key.');
    table.save({ endpoint, keys, person, deviceId, credentialHash, loopback });
  },

  unsubscribePush({ store }, { principal: { person } }, { endpoint }) {
    new PushTable(store).delete({ endpoint, person });
  },
} satisfies Partial<Handlers>;
