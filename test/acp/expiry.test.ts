import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEAD_AFTER_MS, PING_INTERVAL_MS, UNUSED_AFTER_MS } from '../../src/acp/limits.ts';
import { serve } from '../../src/index.ts';
import { createClient } from '../../src/sdk/index.ts';
import { scratchHome, TOKEN } from '../support/daemon.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';
import { HttpClient, SocketClient } from './client.ts';

/** A daemon in this process, so that the test can move its clock. */
async function daemonOnFakeClock() {
  const home = scratchHome();
  const daemon = await serve({
    port: 0,
    token: TOKEN,
    workspace: join(home, 'workspace'),
    stateDir: join(home, 'state'),
    env: { HOME: home },
    agentCommand: [process.execPath, SCRIPTED_AGENT],
    log: () => {},
  });
  const address = { url: daemon.url, token: TOKEN };
  const api = createClient(address);
  const { sessionId } = await api.createSession();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'], shouldAdvanceTime: true });
  onTestFinished(() => {
    vi.useRealTimers();
    return daemon.close();
  });
  const acpClients = async () => (await api.sessionStatus({ sessionId })).clients.slice(1);
  return { address, sessionId, acpClients };
}

test('a WebSocket that stops answering pings is dropped, and one that answers is kept', async () => {
  const { address, sessionId, acpClients } = await daemonOnFakeClock();
  const [alive, dead] = [await new SocketClient(address).initialize(), await new SocketClient(address).initialize()];
  const { publicClientId } = await alive.request('session/resume', { sessionId });
  await dead.request('session/resume', { sessionId });
  dead.socket.pause();
  for (let waited = 0; waited <= 2 * DEAD_AFTER_MS; waited += PING_INTERVAL_MS) {
    vi.advanceTimersByTime(PING_INTERVAL_MS);
    await once(alive.socket, 'ping');
    await acpClients();
  }
  await expect.poll(acpClients).toMatchObject([{ publicClientId }]);
});

test('an HTTP connection expires once it has no stream, sooner if it is in a session', async () => {
  const { address, sessionId, acpClients } = await daemonOnFakeClock();
  const [alive, dead] = [await new HttpClient(address).initialize(), await new HttpClient(address).initialize()];
  const { publicClientId } = await alive.request('session/resume', { sessionId });
  await dead.request('session/resume', { sessionId });
  for (const stream of dead.streams.values()) stream.abort();
  await expect.poll(acpClients).toMatchObject([{ connected: true }, { connected: false }]);
  const unused = new HttpClient(address);
  const { headers } = await unused.post({ jsonrpc: '2.0', id: 1, method: 'initialize' });
  unused.connectionId = headers.get('acp-connection-id') ?? undefined;
  const statusOf = async (client: HttpClient) => (await client.post({ jsonrpc: '2.0', method: '_qwen/health' })).status;

  vi.advanceTimersByTime(DEAD_AFTER_MS);
  await expect.poll(acpClients).toMatchObject([{ publicClientId }]);
  expect([await statusOf(dead), await statusOf(unused)]).toEqual([404, 202]);
  vi.advanceTimersByTime(UNUSED_AFTER_MS);
  expect([await statusOf(alive), await statusOf(unused)]).toEqual([202, 404]);
});
