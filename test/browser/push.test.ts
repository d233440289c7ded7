import { expect, test } from 'vitest';
import { Browser, Receiver } from '../notify/receivers.ts';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { button, join, useChromium, visit } from './browser.ts';

useChromium();

// Subscribing takes the browser maker's push service, so that one call is stood in for. The worker is the real one.
function standInForPushService(address: { endpoint: string }) {
  let subscription: object | null = null;
  Object.assign(PushManager.prototype, {
    getSubscription: async () => subscription,
    async subscribe() {
      subscription = { ...address, toJSON: () => address, unsubscribe: async () => (subscription = null) };
      return subscription;
    },
  });
}

test('the switch subscribes, and a push shows until its request is decided', async () => {
  const service = await Receiver.start();
  const daemon = await startDaemon({ settings: { notifications: { pushOrigins: [service.url] } } });
  const owner = await Member.attach(daemon.api());
  const page = await join(daemon, 'ana', 'approver', { permissions: ['notifications'] });
  const subscriber = new Browser(service);
  await page.evaluate(standInForPushService, { endpoint: subscriber.endpoint, keys: subscriber.keys });
  const devtools = await page.context().newCDPSession(page);
  const registered = new Promise<string>((resolve) =>
    devtools.on(
      'ServiceWorker.workerRegistrationUpdated',
      ({ registrations: [first] }) => first && resolve(first.registrationId),
    ),
  );
  await devtools.send('ServiceWorker.enable');

  await visit(page, 'settings');
  await page.getByRole('switch', { checked: false }).click();
  await page.getByRole('switch', { checked: true }).waitFor();

  const tag = await owner.raise(await owner.watch());
  await subscriber.gets(tag);
  await page.getByText('1 request waiting').waitFor();
  const data = JSON.stringify(subscriber.pushes[0]);
  await devtools.send('ServiceWorker.deliverPushMessage', {
    origin: daemon.url,
    registrationId: await registered,
    data,
  });
  const shown = () =>
    page.evaluate(async () =>
      (await (await navigator.serviceWorker.ready).getNotifications()).map(({ body, data }) => [body, data]),
    );
  await expect.poll(shown, { interval: 500 }).toEqual([[expect.stringContaining('git push'), `#/requests/${tag}`]]);
  await owner.vote(tag, 'allow');
  await expect.poll(shown).toEqual([]);

  const [response] = await Promise.all([page.waitForResponse('**/push/unsubscribe'), page.getByRole('switch').click()]);
  expect(response.status()).toBe(204);
  await page.getByRole('switch', { checked: false }).waitFor();
});

test('the inbox offers notifications until the offer is answered', async () => {
  const service = await Receiver.start();
  const daemon = await startDaemon({ settings: { notifications: { pushOrigins: [service.url] } } });
  const page = await join(daemon, 'owner', 'approver', { permissions: ['notifications'] });
  const subscriber = new Browser(service);
  await page.evaluate(standInForPushService, { endpoint: subscriber.endpoint, keys: subscriber.keys });
  await button(page, 'Notify me').click();
  await button(page, 'Notify me').waitFor({ state: 'detached' });
  const owner = await Member.attach(daemon.api());
  await subscriber.gets(await owner.raise(await owner.watch()));
});

test('Chromium finds nothing in the way of installing the console', async () => {
  const page = await join(await startDaemon(), 'owner');
  const { installabilityErrors } = await (await page.context().newCDPSession(page)).send(
    'Page.getInstallabilityErrors',
  );
  expect(installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito')).toEqual([]);
});
