// Shows pushes. It has no credential and caches nothing, so it can neither decide a request nor show a stale one.

import type { PushPayload } from '../../protocol/push.ts';

declare const self: ServiceWorkerGlobalScope;

async function open(hash: string): Promise<void> {
  const url = new URL(`/${hash}`, self.location.origin).href;
  const [tab] = await self.clients.matchAll({ type: 'window' });
  if (!tab) return void (await self.clients.openWindow(url));
  await Promise.all([tab.focus(), tab.navigate(url)]);
}

self.addEventListener('install', () => void self.skipWaiting());
self.addEventListener('activate', (event) => event.waitUntil(self.clients.claim()));

self.addEventListener('push', (event) => {
  if (!event.data) return;
  const { title, body, tag, url }: PushPayload = event.data.json();
  const options = { body, tag, icon: '/assets/icon-192.png', data: new URL(url).hash };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener('notificationclick', (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});
