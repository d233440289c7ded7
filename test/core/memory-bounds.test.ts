import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_ARRIVING_BODY_BYTES, MAX_BODY_BYTES } from '../../src/protocol/limits.ts';
import { Stalls } from '../../src/rest/stalls.ts';
import { say, scene } from './scene.ts';

test('past the total, the streams stalled longest are dropped; a shared buffer counts once', () => {
  const stalls = new Stalls(100);
  const dropped = [];
  const stream = (name: string) => ({ destroy: () => dropped.push(name) });
  const [shared, drained] = [Buffer.alloc(60), stream('drained')];
  stalls.add(drained, Buffer.alloc(90), 0);
  stalls.delete(drained);
  stalls.add(stream('first'), shared, 0);
  stalls.add(stream('second'), shared, 0);
  stalls.add(stream('third'), Buffer.alloc(30), 5000);
  expect(dropped).toEqual([]);
  stalls.add(stream('busy'), Buffer.alloc(200), 5500);
  expect(dropped).toEqual(['first', 'second']);
  stalls.dropOverdue(6200);
  expect(dropped).toEqual(['first', 'second', 'third']);
});

test('bodies that never end are held only up to their sender’s share', async () => {
  const { daemon, me } = await scene();
  const token = await daemon.addPerson('vi', 'viewer');
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const statuses = [];
  const body = Buffer.alloc(MAX_BODY_BYTES, ' ');
  for (let sent = 0; sent <= MAX_ARRIVING_BODY_BYTES; sent += body.length) {
    const upload = request(`${daemon.url}/session`, { method: 'POST', headers }, (reply) =>
      statuses.push(reply.statusCode),
    );
    upload.on('error', () => {}).write(body);
    onTestFinished(() => void upload.destroy());
  }
  await expect.poll(() => statuses).toContain(429);
  await daemon.api(token).createSession({});
  await say(me, 'x'.repeat(5_000_000));
});

test('pipelined requests are answered in turn, and not made while an earlier answer is unread', async () => {
  const { daemon, api, me, watcher, sessionId } = await scene();
  await me.prompt({ stream: 7, bytes: 1_000_000 });
  await watcher.next('turn_complete');
  const head = `HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${daemon.token}\r\n\r\n`;
  const socket = connect(daemon.port, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  socket.write(`${`GET /session/${sessionId}/history ${head}`.repeat(8)}POST /session ${head}`);
  await once(socket, 'readable');
  const clientCount = async () => (await api.sessionStatus({ sessionId })).clientCount;
  expect(await clientCount()).toBe(1);
  socket.on('data', () => {}).resume();
  await expect.poll(clientCount).toBe(2);
});
