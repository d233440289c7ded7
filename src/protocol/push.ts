/** What the console's service worker reads from a push. Its text is fit to show as it is. */
export interface PushPayload {
  kind: 'request' | 'question';
  title: string;
  body: string;
  /** Opens what is waiting, and decides nothing. A worker should open its `hash` on the worker's own origin. */
  url: string;
  /** The id of the request or question. A repeated push has the same tag, so it replaces the earlier one. */
  tag: string;
  sessionId: string;
  /** Epoch milliseconds, or null if it waits for ever. */
  deadline: number | null;
}

/** A browser that asked for pushes, as `PushSubscription.toJSON()` describes it. */
export interface PushAddress {
  endpoint: string;
  keys: { p256dh: string; auth: string };
}

/** The key pair by which push services know the sender (VAPID), in base64url. */
export interface PushKeys {
  publicKey: string;
  privateKey: string;
}

/** Google's (Chrome, and Chromium builds), Mozilla's, Apple's and Microsoft's. A leading dot is any subdomain. */
const PUSH_SERVICES = [
  'fcm.googleapis.com',
  'jmt17.google.com',
  '.push.services.mozilla.com',
  '.push.apple.com',
  '.notify.windows.com',
];

/** Endpoints come from browsers, so without this check anyone who may subscribe could aim the daemon at any address. */
export function isPushService(endpoint: string, otherOrigins: readonly string[]): boolean {
  if (!URL.canParse(endpoint)) return false;
  const { protocol, username, password, hostname, port, origin } = new URL(endpoint);
  if (username !== '' || password !== '' || !/^https?:$/.test(protocol)) return false;
  if (otherOrigins.includes(origin)) return true;
  const isHost = (service: string): boolean =>
    service.startsWith('.') ? hostname.endsWith(service) : hostname === service;
  return protocol === 'https:' && port === '' && PUSH_SERVICES.some(isHost);
}
