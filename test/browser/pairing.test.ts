import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startDemo } from '../console/demo.ts';
import { startDaemon, TOKEN } from '../support/daemon.ts';
import { button, join, newPage, press, see, useChromium, visit } from './browser.ts';

useChromium();

test('the first load is under 100 kB gzipped, and all of it from the daemon', async () => {
  const daemon = await startDaemon();
  const page = await newPage();
  const urls = new Set<string>();
  page.on('request', (request) => request.resourceType() !== 'fetch' && urls.add(request.url()));
  await page.goto((await daemon.api().invite({ name: 'owner' })).link);
  await see(page, 'Nothing is waiting');
  let bytes = 0;
  for (const url of urls) {
    expect(new URL(url).origin).toBe(daemon.url);
    const { headers } = await fetch(url, { headers: { 'accept-encoding': 'gzip' } });
    bytes += Number(headers.get('content-length'));
  }
  console.log(`The first load is ${bytes} bytes gzipped.`);
  expect(bytes).toBeGreaterThan(10_000);
  expect(bytes).toBeLessThan(100_000);
});

test('an invitation made in the console pairs one browser, until its device is revoked', async () => {
  const daemon = await startDaemon();
  const owner = await newPage();
  await owner.goto(daemon.url);
  await owner.getByLabel('paste a link').fill(TOKEN);
  await button(owner, 'Pair').click();
  await owner.getByRole('link', { name: 'People' }).click();
  await owner.getByLabel('Name').fill('ana');
  await button(owner, 'Invite').click();
  const link = await owner.getByLabel('Link for ana').inputValue();

  // The owner's own click must not use the link up.
  await owner.goto(link);
  await button(owner, 'Stay signed in as owner').click();

  const [ana, latecomer] = [await newPage(), await newPage()];
  await ana.goto(link);
  await see(ana, 'Nothing is waiting');
  expect(ana.url()).toBe(`${daemon.url}/`);
  expect(await ana.evaluate(() => document.cookie)).toBe('');
  await latecomer.goto(link);
  await see(latecomer, 'This link has been used');

  await visit(owner, 'people');
  await button(owner.getByRole('list', { name: 'ana' }), 'Revoke device').click();
  await see(ana, 'signed out or revoked');
});

test('signing out ends the device on the daemon too', async () => {
  const daemon = await startDaemon();
  const page = await join(daemon, 'vi', 'viewer');
  await visit(page, 'settings');
  await button(page, 'Sign out').click();
  await see(page, 'Pair this browser');
  expect(await page.context().cookies()).toEqual([]);
  expect((await daemon.api().listPeople()).people.find(({ name }) => name === 'vi')?.devices).toEqual([]);
});

test('taking another person’s link in a signed-in browser ends the earlier device', async () => {
  const daemon = await startDaemon();
  const page = await join(daemon, 'ana');
  await page.goto((await daemon.api().invite({ name: 'bo', role: 'viewer' })).link);
  await button(page, 'Sign in as bo').click();
  await see(page.getByRole('navigation'), /^bo$/);
  const { people } = await daemon.api().listPeople();
  expect(people.filter(({ devices }) => devices.length > 0).map(({ name }) => name)).toEqual(['bo']);
});

test('with --no-auth there is nothing to pair', async () => {
  const daemon = await startDaemon({ flags: ['--no-auth'], token: null });
  const page = await newPage();
  await page.goto(daemon.url);
  await see(page, 'Nothing is waiting');
});

test('a server on another port gets the cookie, but neither it nor its pages can use it', async () => {
  let cookie = '';
  const neighbour = createServer((request, response) => {
    cookie = request.headers.cookie ?? cookie;
    response.setHeader('content-type', 'text/html').end('<title>Another app</title>');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void neighbour.close());
  await once(neighbour, 'listening');
  const origin = `http://127.0.0.1:${(neighbour.address() as AddressInfo).port}`;
  const daemon = await startDaemon({ flags: ['--allow-origin', origin] });
  const page = await join(daemon, 'owner');
  await page.goto(origin);

  expect(cookie).toMatch(/^assent\d+=/);
  expect((await fetch(`${daemon.url}/me`, { headers: { cookie, origin: daemon.url } })).status).toBe(401);
  const [response] = await Promise.all([
    page.waitForResponse('**/me'),
    page.evaluate((url) => {
      location.href = `${url}/me`;
    }, daemon.url),
  ]);
  expect(response.status()).toBe(401);
});

test('the audit trail can be searched and exported', async () => {
  const daemon = await startDaemon();
  const page = await join(daemon, 'ana');
  await daemon.addPerson('bo');
  await visit(page, 'audit');
  await see(page, 'bo as approver');
  await page.getByLabel('Person').fill('ana');
  await button(page, 'Search').click();
  await expect.poll(() => page.locator('.entry b').allInnerTexts()).toEqual(['Paired', 'Invited']);
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export CSV').click()]);
  const rows = readFileSync(await download.path(), 'utf8')
    .trim()
    .split('\n');
  expect(rows).toHaveLength(3);
  expect(rows[2]).toContain('paired');
});

test('in the demo, two people approve an edit and a command', async () => {
  const demo = await startDemo();
  const page = await newPage();
  await page.goto(demo.link);
  await see(page.getByRole('banner'), 'Demo');
  for (const label of ['Edit files', 'Run a command']) {
    for (const seat of [page.getByRole('main'), page.getByRole('complementary')]) {
      await press(seat.getByRole('article', { name: label }), 'Allow');
    }
  }
  await see(page.locator('.item-message .block'), 'We both agree');
  await page.reload();
  await see(page, 'ana’s phone');
  expect(await page.context().cookies()).toEqual([]);
});

test('the owner withdraws a link, which then leaves the screen and pairs nobody', async () => {
  const daemon = await startDaemon();
  const page = await join(daemon, 'owner');
  await visit(page, 'people');
  await button(page, 'Add device').click();
  const field = page.getByLabel('Link for owner');
  const link = await field.inputValue();
  await button(page, 'Withdraw').click();
  await field.waitFor({ state: 'detached' });
  await expect(daemon.api(link.split('=')[1]).pair()).rejects.toMatchObject({ status: 401 });
});
