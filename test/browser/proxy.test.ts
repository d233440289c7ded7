import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { type DaemonOptions, scratchHome, startDaemon, TOKEN } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

const NAME = 'assent.example.com';
const PUBLIC_URL = `https://${NAME}`;
const HEADERS = {
  host: NAME,
  origin: PUBLIC_URL,
  authorization: `Bearer ${TOKEN}`,
  'content-type': 'application/json',
};

function selfSigned(folder: string) {
  const [cert, key] = [join(folder, 'fullchain.pem'), join(folder, 'privkey.pem')];
  const kind = ['-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'];
  const names = ['-subj', `/CN=${NAME}`, '-addext', `subjectAltName=DNS:${NAME}`];
  execFileSync('openssl', ['req', ...kind, ...names, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return { cert, key };
}

/** Connects to loopback, and calls it by the public name, as a phone would. */
function phoneAt(port: number, cert: string) {
  const tls = { servername: NAME, ca: readFileSync(cert) };
  const open = (path: string, body?: object, headers: object = {}) =>
    new Promise<IncomingMessage>((resolve, reject) => {
      const options = { ...tls, host: '127.0.0.1', port, path, headers: { ...HEADERS, ...headers }, agent: false };
      request({ ...options, method: body ? 'POST' : 'GET' }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  const call = async (...args: Parameters<typeof open>) => {
    const response = await open(...args);
    return { status: response.statusCode, body: JSON.parse(await text(response)) };
  };
  return {
    open,
    call,
    socket: (path: string) => new WebSocket(`wss://127.0.0.1:${port}${path}`, { ...tls, headers: HEADERS }),
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The recipe as the page has it, but for its ports and the folder of its certificate. */
function recipeFor(folder: string, port: number, daemonPort: number): string {
  let recipe = /```nginx\n(.*?)```/s.exec(readFileSync('docs/remote-access.md', 'utf8'))?.[1] ?? '';
  for (const [theirs, ours] of [
    ['listen 443 ', `listen 127.0.0.1:${port} `],
    ['127.0.0.1:4170;', `127.0.0.1:${daemonPort};`],
    ['/etc/ssl/assent', folder],
  ]) {
    expect(recipe).toContain(theirs);
    recipe = recipe.replaceAll(theirs, ours);
  }
  return recipe;
}

async function behindNginx(options: DaemonOptions = {}) {
  const daemon = await startDaemon({ ...options, flags: ['--public-url', PUBLIC_URL] });
  const [prefix, port] = [scratchHome(), await freePort()];
  const { cert } = selfSigned(prefix);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  const http = `access_log off; ${scratch.join(' ')}\n${recipeFor(prefix, port, daemon.port)}`;
  writeFileSync(
    join(prefix, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {} http { ${http} }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = spawn('nginx', ['-p', prefix, '-c', 'nginx.conf', '-e', 'stderr'], { env, stdio: 'inherit' });
  await once(nginx, 'spawn');
  const exited = once(nginx, 'close');
  onTestFinished(async () => {
    nginx.kill('SIGKILL');
    await exited;
  });
  const phone = phoneAt(port, cert);
  await expect.poll(async () => (await phone.call('/health')).status).toBe(200);
  return { daemon, phone };
}

const ALLOW = { outcome: { outcome: 'selected', optionId: 'allow' } };

test('through nginx, a request arrives on an open stream and can be approved', async () => {
  const { daemon, phone } = await behindNginx();
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  let streamed = '';
  const stream = await phone.open(`/session/${member.sessionId}/events`);
  onTestFinished(() => void stream.destroy());
  stream.setEncoding('utf8').on('data', (chunk) => {
    streamed += chunk;
  });

  const requestId = await member.raise(watcher);
  await expect.poll(() => streamed).toContain(requestId);
  expect(await phone.call(`/permission/${requestId}`, ALLOW)).toMatchObject({ status: 200 });
  expect((await watcher.report()).answers).toEqual(['allow']);
});

test('through nginx, a vote is remote, whatever the caller claims', async () => {
  const { daemon, phone } = await behindNginx({ policy: { permissionStrategy: 'local-only' } });
  const member = await Member.attach(daemon.api());
  const requestId = await member.raise(await member.watch());
  const claims = { host: 'localhost', 'x-forwarded-for': '127.0.0.1', connection: 'x-forwarded-for' };
  for (const headers of [{}, { host: 'localhost' }, claims]) {
    const refusal = { status: 403, body: { reason: 'remote_not_allowed' } };
    expect(await phone.call(`/permission/${requestId}`, ALLOW, headers)).toMatchObject(refusal);
  }
  expect(await member.vote(requestId, 'allow')).toMatchObject({ kind: 'resolved' });
});

test('through nginx, links name the public URL, large prompts pass and foreign pages do not', async () => {
  const { daemon, phone } = await behindNginx();
  expect((await phone.call('/invitations', { name: 'owner' })).body.link).toContain(`${PUBLIC_URL}/#`);
  const { sessionId } = await Member.attach(daemon.api());
  const prompt = [{ type: 'text', text: `[${' '.repeat(2_000_000)}]` }];
  expect((await phone.call(`/session/${sessionId}/prompt`, { prompt })).status).toBe(202);
  expect((await phone.call('/me', undefined, { origin: 'https://example.com' })).body.code).toBe('origin_forbidden');
});

test('through nginx, /acp upgrades to a WebSocket', async () => {
  const { phone } = await behindNginx();
  const socket = phone.socket('/acp');
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: { protocolVersion: 1 } }));
  const [reply] = await once(socket, 'message');
  expect(JSON.parse(reply)).toMatchObject({ id: 1, result: { protocolVersion: 1 } });
});

test('the daemon serves TLS itself, and a caller who uses the public name is remote', async () => {
  const { cert, key } = selfSigned(scratchHome());
  const daemon = await startDaemon({ flags: ['--tls-cert', cert, '--tls-key', key, '--public-url', PUBLIC_URL] });
  expect(await phoneAt(daemon.port, cert).call('/me')).toMatchObject({ status: 200, body: { loopback: false } });
});
