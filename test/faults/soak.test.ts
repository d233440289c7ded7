import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { FULL, LONG, residentMb, sized, times } from './support.ts';

const SECONDS = sized(15, 600);
const WORKERS = 4;

/** A heap this small is collected often, so that a leak shows early, or kills the daemon. */
const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=64 --max-semi-space-size=2' };

/** Streams, asks, votes or cancels, with a client and a stream that are new each time. */
async function turn(host: Member, round: number): Promise<void> {
  const guest = await host.join();
  const { api, sessionId, as } = guest;
  const { lastEventId } = await guest.prompt({ stream: 100, bytes: 200 }, { ask: `make ${round}`, times: 3 });
  for await (const { type, data } of api.followSession({ sessionId, after: lastEventId }, as)) {
    if (type === 'permission_request' && round % 5 === 0) await api.cancelTurn({ sessionId }, as);
    else if (type === 'permission_request') await guest.vote(data.requestId, round % 2 ? 'allow' : 'reject');
    else if (type === 'turn_error') throw new Error(data.message);
    else if (type === 'turn_complete') break;
  }
  await api.sessionHistory({ sessionId, limit: 50 });
  await api.listSessions({ size: 10 });
  await api.detach({ sessionId }, as);
}

/** A whole session, from start to close. */
async function visit(daemon: TestDaemon): Promise<void> {
  const host = await Member.attach(daemon.api(), { sessionScope: 'thread' });
  for (let round = 0; round < 5; round++) await turn(host, round);
  await host.api.closeSession({ sessionId: host.sessionId });
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

test(`${SECONDS} s of sessions that come and go leave memory and descriptors flat`, LONG, async () => {
  const daemon = await startDaemon({ env: SMALL_HEAP, settings: { retention: { gigabytes: 0.02 } } });
  const resident = await Member.attach(daemon.api());
  const samples: { megabytes: number; descriptors: number }[] = [];
  for (const end = Date.now() + SECONDS * 1000; Date.now() < end || samples.length < 20; ) {
    await Promise.all([times(WORKERS, () => visit(daemon)), turn(resident, samples.length)]);
    samples.push({ megabytes: residentMb(daemon), descriptors: readdirSync(`/proc/${daemon.child.pid}/fd`).length });
  }

  const [, second, , last] = [0, 1, 2, 3].map((at) =>
    samples.slice((at * samples.length) / 4, ((at + 1) * samples.length) / 4),
  );
  const [early, late] = [second, last].map((quarter) => median(quarter.map(({ megabytes }) => megabytes)));
  console.info(`${samples.length * WORKERS} sessions: ${early.toFixed()} MB early, ${late.toFixed()} MB late`);
  // A short run is still warming up.
  expect(late - early).toBeLessThan(sized(30, 15));
  expect(Math.max(...last.map(({ descriptors }) => descriptors))).toBeLessThan(100);
  await expect.poll(() => resident.api.deepHealth()).toMatchObject({ sessions: 1, connectedClients: 1, streams: 0 });
  if (FULL)
    expect((await resident.api.sessionHistory({ sessionId: resident.sessionId, before: 2 })).events).toEqual([]);
  expect(daemon.output).not.toMatch(/error|warn/i);
});
