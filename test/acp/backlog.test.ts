import { expect, test } from 'vitest';
import { Backlogs } from '../../src/acp/backlog.ts';
import { MAX_UNSENT_BYTES_PER_PERSON, MAX_WAITING_LENGTH } from '../../src/acp/limits.ts';
import { startDaemon } from '../support/daemon.ts';
import { HttpClient, SocketClient } from './client.ts';

/** A reply repeats its request's id, so this one has a reply of a little over 8 MiB. */
const LARGE = { jsonrpc: '2.0', id: 'x'.repeat(2 ** 23), method: '_qwen/health' };

test('past a person’s budget, their connection that is furthest behind is dropped, and no other', () => {
  const dropped: string[] = [];
  const backlogs = new Backlogs(() => {});
  const open = (person: string, name: string) => backlogs.open(person, () => dropped.push(name));
  const part = (share: number) => ({ length: MAX_UNSENT_BYTES_PER_PERSON * share }) as Buffer;
  const [drained, behind, late] = ['drained', 'behind', 'late'].map((name) => open('ana', name));
  open('bo', 'other person').add(part(1));
  drained.add(part(1));
  drained.clear();
  behind.add(part(3 / 4));
  const shared = part(1 / 4);
  for (let reader = 0; reader < 10; reader++) open('ana', 'reader').add(shared);
  expect(dropped).toEqual([]);
  late.add(Buffer.alloc(1));
  late.add(part(1 / 2));
  expect(dropped).toEqual(['behind']);
});

test('of the pings that reach a full WebSocket, only the latest is answered', async () => {
  const daemon = await startDaemon();
  const { sessionId } = await daemon.api().createSession();
  const clientCount = async () => (await daemon.api().sessionStatus({ sessionId })).clientCount;
  const client = await new SocketClient(daemon).initialize();
  const pongs: string[] = [];
  client.socket.on('pong', (data) => pongs.push(`${data}`)).ping('first');
  await expect.poll(() => pongs).toEqual(['first']);

  client.stopReading();
  for (let sent = 0; sent < 6; sent++) await client.send(LARGE);
  for (let ping = 1; ping <= 100; ping++) client.socket.ping(`${ping}`);
  await client.send({ jsonrpc: '2.0', id: 'last', method: 'session/resume', params: { sessionId } });
  await expect.poll(clientCount).toBe(2);
  client.socket.resume();
  await expect.poll(() => pongs.at(-1)).toBe('100');
  expect(pongs).toEqual(['first', '100']);
});

test('replies that wait for a stream are limited in size as well as in number', async () => {
  const client = new HttpClient(await startDaemon());
  const { headers } = await client.post({ jsonrpc: '2.0', id: 1, method: 'initialize' });
  client.connectionId = headers.get('acp-connection-id') ?? undefined;
  const statusOf = async (id?: number) => (await client.post({ ...LARGE, id })).status;
  for (let sent = 0; sent < MAX_WAITING_LENGTH; sent += LARGE.id.length) await client.post(LARGE);
  expect(await statusOf()).toBe(202);
  await statusOf(2);
  await expect.poll(statusOf).toBe(404);
});
