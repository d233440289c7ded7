import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import {
  CAPPED_HEAP,
  expectToApprove,
  follow,
  LONG,
  peakMb,
  rawStream,
  sized,
  startSession,
  times,
} from './support.ts';

const patiently = { timeout: LONG.timeout };

test('a stalled reader eats no memory, delays nobody, and catches up', LONG, async () => {
  const daemon = await startDaemon({ env: CAPPED_HEAP });
  const owner = await Member.attach(daemon.api());
  const { sessionId } = owner;
  const [stalled] = await times(20, () => rawStream(daemon, sessionId));
  const healthy = follow(await rawStream(daemon, sessionId), 0);
  await owner.prompt({ stream: sized(200, 500) * 100, bytes: 10_000 });
  await expect.poll(() => healthy.turns, patiently).toBe(1);
  await expectToApprove(owner);

  const late = follow(stalled, 0);
  await expect.poll(() => [late.turns, healthy.turns], patiently).toEqual([2, 2]);
  expect(late).toEqual({ ...healthy, gaps: 0 });
  expect(peakMb(daemon)).toBeLessThan(220);
});

test.runIf(sized(0, 1))('a reader that stays silent without closing is dropped', LONG, async () => {
  const daemon = await startDaemon();
  const owner = await Member.attach(daemon.api());
  await rawStream(daemon, owner.sessionId);
  await owner.prompt({ stream: 5000, bytes: 10_000 });
  expect(await owner.api.deepHealth()).toMatchObject({ streams: 1 });
  await expect.poll(() => owner.api.deepHealth(), { ...patiently, interval: 1000 }).toMatchObject({ streams: 0 });
});

test('clients that vanish decide nothing and leave nothing open', async () => {
  const { daemon, owner, watcher, sessionId } = await startSession();
  const requestId = await owner.raise(watcher);
  const vote = JSON.stringify({ outcome: { outcome: 'selected', optionId: 'allow' } });
  const head = `Host: localhost\r\nAuthorization: Bearer ${daemon.token}\r\nContent-Type: application/json`;
  const beginnings = [
    '',
    'POST /permi',
    // The JSON is whole, but the body is one byte short.
    `POST /permission/${requestId} HTTP/1.1\r\n${head}\r\nContent-Length: ${vote.length + 1}\r\n\r\n${vote}`,
    `GET /session/${sessionId}/events?after=0 HTTP/1.1\r\n${head}\r\n\r\n`,
  ];
  const sockets = await times(400, async (index) => {
    const socket = connect(daemon.port, '127.0.0.1').on('error', () => {});
    onTestFinished(() => void socket.destroy());
    await new Promise((sent) => socket.write(beginnings[index % beginnings.length], sent));
    return socket;
  });
  await expect.poll(() => owner.api.deepHealth()).toMatchObject({ streams: 101 });
  await expectToApprove(await Member.attach(daemon.api(), { sessionScope: 'thread' }));

  for (const socket of sockets) socket.resetAndDestroy();
  await expect.poll(() => owner.api.deepHealth()).toMatchObject({ streams: 1, pendingPermissions: 1 });
  await owner.vote(requestId, 'reject');
  expect((await watcher.report()).answers).toEqual(['reject']);
  expect(daemon.output).not.toContain('error');
});

test('1,000 readers that reconnect at once after a crash each resume exactly', LONG, async () => {
  const first = await startDaemon({ env: CAPPED_HEAP });
  const owner = await Member.attach(first.api());
  const { sessionId } = owner;
  const readers = await times(1000, async () => follow(await rawStream(first, sessionId), 0));
  await owner.prompt({ stream: 1e9, perSecond: 200 });
  await expect.poll(() => readers.every(({ lastId }) => lastId > 50), patiently).toBe(true);

  const daemon = await first.restart('SIGKILL');
  await owner.prompt({ stream: 200, perSecond: 200 });
  const resumed = await Promise.all(
    readers.map(async ({ lastId }) => follow(await rawStream(daemon, sessionId, { 'last-event-id': lastId }), lastId)),
  );
  await expect.poll(() => resumed.every(({ turns }) => turns === 1), patiently).toBe(true);
  const { lastEventId } = await owner.api.sessionStatus({ sessionId });
  expect(resumed.filter(({ gaps, lastId }) => gaps > 0 || lastId !== lastEventId)).toEqual([]);
  expect(peakMb(daemon)).toBeLessThan(300);
});
