import type { PushAddress } from '../../protocol/push.ts';
import type { Account } from './account.ts';

/** The device that asked for pushes. The browser's subscription outlives a sign-out, and must not pass to another. */
const ITEM = 'assent.push';
const DECLINED = 'declined';

/** Undefined if this browser can be pushed to. */
export function whyNoPush(): string | undefined {
  if (!isSecureContext) return 'Notifications need HTTPS. Serve the daemon over TLS, or behind a proxy that does.';
  if (!('PushManager' in window)) {
    return 'This browser cannot be notified. On an iPhone or iPad, add Assent to the Home Screen and open it there.';
  }
  return Notification.permission === 'denied' ? 'Notifications are blocked in this site’s settings.' : undefined;
}

async function registration(): Promise<ServiceWorkerRegistration> {
  await navigator.serviceWorker.register('/sw.js');
  return navigator.serviceWorker.ready;
}

async function subscriptionOf({ me }: Account): Promise<PushSubscription | null> {
  if (whyNoPush() || localStorage.getItem(ITEM) !== me.deviceId) return null;
  return (await registration()).pushManager.getSubscription();
}

export const isPushOn = async (account: Account): Promise<boolean> => (await subscriptionOf(account)) !== null;

export const shouldOfferPush = (account: Account): boolean =>
  account.may('requester') &&
  !whyNoPush() &&
  ![account.me.deviceId, DECLINED].includes(localStorage.getItem(ITEM) ?? '');

export const declinePush = (): void => localStorage.setItem(ITEM, DECLINED);

export async function turnPushOn({ api, me }: Account): Promise<void> {
  if ((await Notification.requestPermission()) !== 'granted')
    throw new Error('The browser did not allow notifications.');
  const [{ pushManager }, { publicKey }] = await Promise.all([registration(), api.pushKey()]);
  // One left by another daemon at this address has another key.
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  await api.subscribePush(subscription.toJSON() as PushAddress);
  localStorage.setItem(ITEM, me.deviceId);
}

export async function turnPushOff(account: Account): Promise<void> {
  const subscription = await subscriptionOf(account);
  if (subscription) await account.api.unsubscribePush({ endpoint: subscription.endpoint });
  await subscription?.unsubscribe();
  declinePush();
}

/** Browsers replace a subscription now and then, and the worker has no credential to tell the daemon with. */
export async function renewPush(account: Account): Promise<void> {
  const subscription = await subscriptionOf(account);
  if (subscription) await account.api.subscribePush(subscription.toJSON() as PushAddress);
}

/** Takes down the notifications of what no longer waits. */
export async function dismissStale({ inbox, me }: Account): Promise<void> {
  if (localStorage.getItem(ITEM) !== me.deviceId) return;
  for (const notification of await (await registration()).getNotifications()) {
    if (!inbox.requests.has(notification.tag) && !inbox.questions.has(notification.tag)) notification.close();
  }
}
