import { importJWK, jwtVerify } from 'jose';
import { expect, test } from 'vitest';
import { createClient } from '../../src/sdk/index.ts';
import { MAX_SUBSCRIPTIONS_PER_DEVICE } from '../../src/store/notifications.ts';
import { startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { Browser, Receiver } from './receivers.ts';

async function setUp(policy: object = {}) {
  const service = await Receiver.start();
  const daemon = await startDaemon({ settings: { policy, notifications: { pushOrigins: [service.url] } } });
  const member = await Member.attach(daemon.api());
  const subscribe = (token?: string) => Browser.subscribe(service, daemon.api(token));
  return { service, daemon, member, watcher: await member.watch(), subscribe };
}

async function anotherDevice(daemon: TestDaemon, name: string) {
  const { code } = await daemon.api().invite({ name });
  return daemon.api(code).pair({ device: 'phone' });
}

/** A question goes to every subscriber, after whatever was sent to them before: so it shows what they were not sent. */
async function askEveryone(daemon: TestDaemon, ...browsers: Browser[]): Promise<string> {
  const member = await Member.attach(daemon.api(), { sessionScope: 'thread' });
  const watcher = await member.watch();
  await member.prompt({ request: 'elicitation/create', params: { mode: 'form', message: 'Which branch?' } });
  const { questionId } = (await watcher.next('question_asked')).data;
  for (const browser of browsers) await browser.gets(questionId);
  return questionId;
}

test('a push decrypts, and is signed with the key that the browser was given', async () => {
  const { service, daemon, member, watcher, subscribe } = await setUp();
  const keys = await Promise.all([daemon.api().pushKey({}), daemon.api().pushKey({})]);
  expect(keys[1]).toEqual(keys[0]);
  const browser = await subscribe();
  const requestId = await member.raise(watcher, { ask: `echo ${'語'.repeat(100_000)} \u202e; rm -rf ~` });

  const [{ headers, body }] = await service.reached(browser.path);
  expect(body.length).toBeLessThanOrEqual(4096);
  expect(browser.pushes).toMatchObject([
    { kind: 'request', title: 'Approval needed (text clipped)', url: `${daemon.url}/#/requests/${requestId}` },
  ]);
  expect(browser.pushes[0].body).toMatch(/^echo 語+ … \[clipped\] … 語+ <U\+202E>; rm -rf ~$/);
  expect(headers).toMatchObject({ 'content-encoding': 'aes128gcm', urgency: 'high' });
  expect(Number(headers.ttl)).toBeLessThanOrEqual(300);

  const [, token, publicKey] = /^vapid t=(\S+), k=(\S+)$/.exec(headers.authorization ?? '') ?? [];
  expect(publicKey).toBe(keys[0].publicKey);
  const point = Buffer.from(publicKey, 'base64url');
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString('base64url'));
  const key = await importJWK({ kty: 'EC', crv: 'P-256', x, y }, 'ES256');
  await jwtVerify(token, key, { audience: service.url, requiredClaims: ['sub', 'exp'] });
});

test('only those who can vote are pushed to', async () => {
  const { daemon, watcher, member, subscribe } = await setUp({ approvers: ['owner', 'ana'], selfApproval: false });
  const owner = await subscribe();
  const ana = await subscribe(await daemon.addPerson('ana'));
  const bo = await subscribe(await daemon.addPerson('bo'));
  const rae = await subscribe(await daemon.addPerson('rae', 'requester'));
  await expect(subscribe(await daemon.addPerson('vi', 'viewer'))).rejects.toMatchObject({ code: 'role_forbidden' });

  await ana.gets(await member.raise(watcher));
  const question = await askEveryone(daemon, owner, bo, rae);
  for (const other of [owner, bo, rae]) expect(other.tags).toEqual([question]);
});

test('under local-only, a browser that came through a proxy is not pushed to', async () => {
  const { service, daemon, watcher, member, subscribe } = await setUp({ permissionStrategy: 'local-only' });
  const local = await subscribe();
  const remote = new Browser(service);
  const response = await fetch(`${daemon.url}/push/subscribe`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${daemon.token}`,
      'content-type': 'application/json',
      'x-forwarded-for': '192.0.2.1',
    },
    body: JSON.stringify({ endpoint: remote.endpoint, expirationTime: null, keys: remote.keys }),
  });
  expect(response.status).toBe(204);

  await local.gets(await member.raise(watcher));
  const question = await askEveryone(daemon, remote);
  expect(remote.tags).toEqual([question]);
});

test('while voters are clients, designated goes to the device that prompted', async () => {
  const { daemon, subscribe } = await setUp({ permissionStrategy: 'designated' });
  const { token } = await anotherDevice(daemon, 'owner');
  const [desk, phone] = [await subscribe(), await subscribe(token)];
  const prompter = await Member.attach(daemon.api(token));

  await phone.gets(await prompter.raise(await prompter.watch()));
  const question = await askEveryone(daemon, desk);
  expect(desk.tags).toEqual([question]);
});

test('while voters are clients, first-responder goes to a device that is not attached', async () => {
  const { daemon, member, watcher, subscribe } = await setUp();
  const phone = await subscribe((await anotherDevice(daemon, 'owner')).token);
  await phone.gets(await member.raise(watcher));
});

test('what was queued stops for the revoked, the unsubscribed and those who have voted', async () => {
  const { service, daemon, watcher, member, subscribe } = await setUp({ permissionStrategy: 'consensus' });
  const ana = await subscribe(await daemon.addPerson('ana'));
  const boDesk = await subscribe(await daemon.addPerson('bo'));
  const phone = await anotherDevice(daemon, 'bo');
  const boPhone = await subscribe(phone.token);
  const cy = daemon.api(await daemon.addPerson('cy'));
  const [leaver, voter] = [await Browser.subscribe(service, cy), await subscribe()];
  const stopped = [ana, boPhone, leaver, voter];

  service.answer = () => 'hang';
  const requestId = await member.raise(watcher);
  for (const browser of [...stopped, boDesk]) await browser.gets(requestId);
  await daemon.api().revokePerson({ name: 'ana' });
  await daemon.api().revokeDevice({ name: 'bo', deviceId: phone.deviceId });
  await cy.unsubscribePush({ endpoint: leaver.endpoint });
  await cy.unsubscribePush({ endpoint: boDesk.endpoint });
  await member.vote(requestId, 'allow');
  service.answer = () => 503;
  for (const { response } of service.calls) response.writeHead(503).end();

  // The others' first retry was due before this one's second.
  await service.reached(boDesk.path, 3);
  for (const browser of stopped) expect(browser.tags).toEqual([requestId]);
});

test.each([404, 410])('a subscription that the service answers with %i is dropped', async (status) => {
  const { service, daemon, member, watcher, subscribe } = await setUp();
  const [gone, kept] = [await subscribe(), await subscribe()];
  service.answer = (path) => (path === gone.path ? status : 503);
  const requestId = await member.raise(watcher);
  await service.reached(kept.path, 2);
  const question = await askEveryone(daemon, kept);
  await expect.poll(() => kept.tags.filter((tag) => tag === question).length).toBeGreaterThan(1);
  expect(gone.tags).toEqual([requestId]);
});

test('the key and the subscriptions survive a crash, but not a change of the owner token', async () => {
  const { daemon, subscribe } = await setUp();
  const key = await daemon.api().pushKey({});
  const desk = await subscribe();
  const phone = await subscribe((await anotherDevice(daemon, 'owner')).token);
  const second = await daemon.restart();
  expect(await second.api().pushKey({})).toEqual(key);
  const question = await askEveryone(second, desk, phone);

  const third = await second.restart('SIGKILL', { token: 'another-token-0123456789abcdef' });
  await askEveryone(third, phone);
  await askEveryone(third, phone);
  expect(desk.tags).toEqual([question]);
});

test('an endpoint is checked when it is given, and again when it is used', async () => {
  const { service, daemon, member, watcher, subscribe } = await setUp();
  const unlisted = await Receiver.start();
  await expect(Browser.subscribe(unlisted, daemon.api())).rejects.toThrow('notifications.pushOrigins');

  await subscribe();
  daemon.writeSettings({});
  await daemon.api().reloadSettings({});
  await member.raise(watcher);
  await expect.poll(() => daemon.output).toContain('no longer in notifications.pushOrigins');
  expect([...service.calls, ...unlisted.calls]).toEqual([]);
});

test('keys that cannot be used are refused by name', async () => {
  const { service, daemon, subscribe } = await setUp();
  await subscribe();
  const { endpoint, keys } = new Browser(service);
  const offCurve = Buffer.alloc(65, 4).toString('base64url');
  const given = (changes: object) => daemon.api().subscribePush({ endpoint, keys: { ...keys, ...changes } });
  await expect(given({ p256dh: offCurve })).rejects.toThrow('keys.p256dh');
  await expect(given({ auth: 'short' })).rejects.toThrow('keys.auth');
  await expect(createClient({ url: daemon.url }).pushKey({})).rejects.toMatchObject({ code: 'unauthorized' });
});

test('past the limit, a device’s oldest subscription gives way', async () => {
  const { daemon, subscribe } = await setUp();
  const oldest = await subscribe();
  const others: Browser[] = [];
  while (others.length < MAX_SUBSCRIPTIONS_PER_DEVICE) others.push(await subscribe());
  await askEveryone(daemon, ...others);
  expect(oldest.tags).toEqual([]);
});
