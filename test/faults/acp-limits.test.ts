import { expect, test } from 'vitest';
import { MAX_UNSENT_BYTES, MAX_UNSENT_BYTES_PER_PERSON } from '../../src/acp/limits.ts';
import { HttpClient, SocketClient } from '../acp/client.ts';
import { CAPPED_HEAP, expectToApprove, peakMb, startSession } from './support.ts';

const REPLY_BYTES = 2 ** 22;

test('MAX_UNSENT_BYTES_PER_PERSON holds over both transports, and spares those who read', async () => {
  const { daemon, owner, sessionId } = await startSession({ env: CAPPED_HEAP });
  const address = { url: daemon.url, token: await daemon.addPerson('vic', 'viewer') };
  const reader = await new SocketClient(address).initialize();
  const clientCount = async () => (await owner.api.sessionStatus({ sessionId })).clientCount;
  // Each connection stays within its own limit, and each transport within the person's.
  const bytesEach = MAX_UNSENT_BYTES - 2 * REPLY_BYTES;
  const count = Math.ceil((1.5 * MAX_UNSENT_BYTES_PER_PERSON) / bytesEach);
  for (let index = 0; index < count; index++) {
    const client = await new (index % 2 ? HttpClient : SocketClient)(address).initialize();
    await client.request('session/resume', { sessionId });
    if (index === 4) expect(await clientCount()).toBe(6);
    await client.stopReading();
    for (let sent = 0; sent < bytesEach; sent += REPLY_BYTES) {
      await client.send({ jsonrpc: '2.0', id: 'x'.repeat(REPLY_BYTES), method: '_qwen/health' });
    }
  }
  await expect
    .poll(() => daemon.output)
    .toMatch(`vic was closed: their connections left more than ${MAX_UNSENT_BYTES_PER_PERSON}`);
  await expect.poll(clientCount).toBeLessThan(1 + count);
  await reader.request('session/list');
  await expectToApprove(owner);
  expect(peakMb(daemon)).toBeLessThan(700);
});
