import { once } from 'node:events';
import { expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { startDaemon, type TestDaemon } from '../support/daemon.ts';
import { raw } from '../support/http.ts';

type Headers = Record<string, string>;

const send = (daemon: TestDaemon, route: string, headers?: Headers) => raw(daemon, route, { token: null, headers });

async function pair(daemon: TestDaemon, site: Headers = { origin: daemon.url }) {
  const { code } = await daemon.api().invite({ name: 'owner' });
  const { headers, body } = await send(daemon, 'POST /console/session', { ...site, authorization: `Bearer ${code}` });
  const [setCookie = ''] = headers['set-cookie'] ?? [];
  return { setCookie, body, halves: { cookie: setCookie.split(';')[0], 'x-assent-key': body.key } };
}

test('the cookie is HttpOnly, strict and named for its port, and no token is in the answer', async () => {
  const daemon = await startDaemon();
  const { setCookie, body, halves } = await pair(daemon);
  expect(setCookie).toMatch(
    new RegExp(`^assent${daemon.port}=[\\w-]+; Path=/; Max-Age=\\d+; HttpOnly; SameSite=Strict$`),
  );
  expect(Object.keys(body)).toEqual(['name', 'key']);
  const me = await send(daemon, 'GET /me', { ...halves, cookie: `other=1; ${halves.cookie}` });
  expect(me.body).toMatchObject({ name: 'owner', voters: 'clients' });
});

test('behind an https public URL the cookie is Secure', async () => {
  const daemon = await startDaemon({ flags: ['--public-url', 'https://assent.test'] });
  const site = { host: 'assent.test', origin: 'https://assent.test' };
  const { setCookie, halves } = await pair(daemon, site);
  expect(setCookie).toMatch(/^assent=.*; Secure$/);
  expect((await send(daemon, 'POST /session', { ...site, ...halves })).status).toBe(200);
});

test('neither half counts alone, in any position', async () => {
  const daemon = await startDaemon();
  const { cookie, 'x-assent-key': key } = (await pair(daemon)).halves;
  const other = (await pair(daemon)).halves;
  const attempts: Headers[] = [
    { cookie },
    { cookie, 'x-assent-key': '' },
    { cookie, 'x-assent-key': other['x-assent-key'] },
    { 'x-assent-key': key },
    { authorization: `Bearer ${key}` },
    { authorization: `Bearer ${cookie.split('=')[1]}` },
  ];
  for (const headers of attempts) {
    expect((await send(daemon, 'POST /session', { origin: daemon.url, ...headers })).status).toBe(401);
  }
});

test('only the console’s own origin may use the cookie, or get one', async () => {
  const allowed = 'http://127.0.0.1:1';
  const daemon = await startDaemon({ flags: ['--allow-origin', allowed] });
  const { halves } = await pair(daemon);
  const statusFrom = async (site: Headers) => (await send(daemon, 'POST /session', { ...halves, ...site })).status;
  expect(await statusFrom({ origin: allowed })).toBe(401);
  expect(await statusFrom({ origin: 'http://127.0.0.1:2' })).toBe(403);
  expect(await statusFrom({ origin: 'null' })).toBe(403);
  expect(await statusFrom({})).toBe(401);
  expect(await statusFrom({ origin: daemon.url, 'sec-fetch-site': 'same-site' })).toBe(401);
  expect((await daemon.api().listSessions()).sessions).toEqual([]);
  expect(await statusFrom({ origin: daemon.url, 'sec-fetch-site': 'same-origin' })).toBe(200);

  const refused = await pair(daemon, { origin: allowed });
  expect([refused.setCookie, refused.body.code]).toEqual(['', 'origin_forbidden']);
});

test('no WebSocket opens on the cookie', async () => {
  const daemon = await startDaemon();
  const { halves } = await pair(daemon);
  const socket = new WebSocket(`ws://127.0.0.1:${daemon.port}/acp`, { origin: daemon.url, headers: halves });
  await expect(once(socket, 'open')).rejects.toThrow('401');
});

test('a token other than the owner’s pairs no browser, and signing out kills a copy of the cookie too', async () => {
  const daemon = await startDaemon();
  const origin = daemon.url;
  const authorization = `Bearer ${await daemon.addPerson('bot')}`;
  expect((await send(daemon, 'POST /console/session', { origin, authorization })).status).toBe(403);
  const { halves } = await pair(daemon);
  const { headers } = await send(daemon, 'DELETE /console/session', { origin, ...halves });
  expect(headers['set-cookie']?.[0]).toContain('Max-Age=0');
  expect((await send(daemon, 'GET /me', halves)).status).toBe(401);
});

test('the files are public, compressed and locked down, and nothing else can be read through them', async () => {
  const daemon = await startDaemon();
  const page = await send(daemon, 'GET /');
  expect(page.headers).toMatchObject({ 'x-frame-options': 'DENY', 'cache-control': 'no-cache' });
  expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; .*frame-ancestors 'none'$/);
  expect(page.headers['content-security-policy']).not.toMatch(/unsafe|\*|data:/);

  const textAt = async (path: string) => (await fetch(daemon.url + path)).text();
  const linked = await Promise.all(['/', '/manifest.webmanifest', '/sw.js'].map(textAt));
  for (const path of linked.flatMap((body) => body.match(/\/assets\/[\w.-]+/g) ?? ['/none'])) {
    const { status, headers } = await send(daemon, `HEAD ${path}`, { 'accept-encoding': 'gzip, br' });
    expect([status, headers['content-encoding']], path).toEqual([200, path.endsWith('.png') ? undefined : 'br']);
    expect(headers['cache-control']).toContain('immutable');
  }
  for (const path of ['/assets/..%2Fcli.js', '/assets/../cli.js', '/assets/index.html.gz', '/cli.js']) {
    expect([401, 404], path).toContain((await send(daemon, `GET ${path}`)).status);
  }
  expect((await send(daemon, 'GET /', { host: 'rebind.invalid' })).status).toBe(403);
});
