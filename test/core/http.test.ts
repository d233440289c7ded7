import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAX_BODY_BYTES } from '../../src/protocol/limits.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { raw } from '../support/http.ts';
import { refused, scene } from './scene.ts';

test('a foreign Host or Origin is refused on calls and streams alike, even with a token', async () => {
  const daemon = await startDaemon({ flags: ['--public-url', 'https://assent.example'] });
  for (const [headers, code] of [
    [{ host: 'rebind.invalid', origin: 'http://rebind.invalid' }, 'host_forbidden'],
    [{ host: '127.0.0.1.rebind.invalid' }, 'host_forbidden'],
    [{ origin: 'https://other.example' }, 'origin_forbidden'],
    [{ origin: 'null' }, 'origin_forbidden'],
    [{ origin: `http://127.0.0.1:${daemon.port + 1}` }, 'origin_forbidden'],
    [{ host: 'assent.example', origin: 'http://assent.example' }, 'origin_forbidden'],
    [{ origin: `http://localhost:${daemon.port}` }, undefined],
    [{ host: 'assent.example', origin: 'https://assent.example' }, undefined],
  ]) {
    for (const route of ['GET /health', 'GET /sessions', 'GET /permissions/events']) {
      const reply = await raw(daemon, route, { headers });
      expect([headers, reply.status, reply.body?.code]).toEqual([headers, code ? 403 : 200, code]);
      expect(reply.headers['access-control-allow-origin']).toBeUndefined();
    }
  }
});

test('an allowed origin gets CORS and still needs a token', async () => {
  const headers = { origin: 'https://app.example' };
  const daemon = await startDaemon({ flags: ['--allow-origin', headers.origin] });
  const granted = { headers: { 'access-control-allow-origin': headers.origin } };
  expect(await raw(daemon, 'OPTIONS /session', { headers, token: null })).toMatchObject({ status: 204, ...granted });
  expect(await raw(daemon, 'GET /me', { headers, token: null })).toMatchObject({ status: 401, ...granted });
  expect((await raw(daemon, 'OPTIONS /session', { headers: { origin: 'https://other.example' } })).status).toBe(403);
});

test('wrong credentials are rate-limited without locking out the right one', async () => {
  const daemon = await startDaemon();
  const replies = await Promise.all(Array.from({ length: 25 }, () => raw(daemon, 'GET /me', { token: 'wrong' })));
  expect(replies.map(({ status }) => status).sort()).toEqual([...Array(20).fill(401), ...Array(5).fill(429)]);
  expect((await daemon.api().whoAmI()).name).toBe('owner');
  expect((await raw(daemon, 'GET /health', { token: null })).body).toEqual({ status: 'ok' });
  expect((await raw(daemon, 'GET /health?deep=1', { token: null })).status).toBe(401);
});

test('bad input gets a stable code, and the daemon goes on', async () => {
  const { daemon, api, sessionId } = await scene();
  const prompt = `POST /session/${sessionId}/prompt`;
  for (const [route, body, code, headers] of [
    [prompt, '{"prompt":', 'invalid_json'],
    [prompt, `${'['.repeat(100_000)}${']'.repeat(100_000)}`, 'invalid_json'],
    [prompt, `"${'x'.repeat(MAX_BODY_BYTES)}"`, 'body_too_large', { 'transfer-encoding': 'chunked' }],
    [prompt, '{}', 'unsupported_media_type', { 'content-type': 'text/plain' }],
    [prompt, [], 'invalid_request'],
    [prompt, { prompt: [] }, 'invalid_request'],
    [prompt, { prompt: [{ type: 'text' }] }, 'invalid_request'],
    ['POST /session', { sessionScope: 'all' }, 'invalid_session_scope'],
    ['POST /session', {}, 'invalid_client_id', { 'x-qwen-client-id': 'x'.repeat(129) }],
    ['POST /permission/r', { sessionId: '\ud800\0', outcome: { outcome: 'cancelled' } }, 'session_not_found'],
    ['GET /session/%E0%A4/status', undefined, 'route_not_found'],
    ['GET /session/__proto__/status', undefined, 'session_not_found'],
    ['GET /audit?limit=1e9', undefined, 'invalid_request'],
    ['GET /audit?since=yesterday', undefined, 'invalid_request'],
    ['GET /audit?person=a&person=b', undefined, 'invalid_request'],
    ['PUT /session', undefined, 'route_not_found'],
  ]) {
    expect([route, (await raw(daemon, route, { body, headers })).body.code]).toEqual([route, code]);
  }
  expect((await api.sessionHistory({ sessionId })).events).toEqual([]);
});

test('--no-auth serves loopback without a credential, and never where people have been invited', async () => {
  const tokenless = { token: null, flags: ['--no-auth'] };
  const open = await startDaemon(tokenless);
  expect((await open.api().whoAmI()).role).toBe('owner');
  await refused(open.api().addPerson({ name: 'ana', role: 'viewer' }), 'token_required');
  const closed = await open.restart('SIGTERM', { token: undefined, flags: [] });
  await closed.addPerson('ana');
  await expect(closed.restart('SIGTERM', tokenless)).rejects.toThrow(/People have been invited/);
});

test.skipIf(spawnSync('openssl', ['version']).error)('with a certificate it serves HTTPS only', async () => {
  const home = scratchHome();
  const [cert, key] = [join(home, 'cert.pem'), join(home, 'key.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'.split(' ');
  execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  const daemon = await startDaemon({ home, flags: ['--tls-cert', cert, '--tls-key', key] });
  expect((await raw(daemon, 'GET /me', { ca: readFileSync(cert), headers: { origin: daemon.url } })).status).toBe(200);
  await expect(raw({ url: daemon.url.replace('https', 'http') }, 'GET /health')).rejects.toThrow();
});
