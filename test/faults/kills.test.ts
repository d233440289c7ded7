import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { DaemonEvent } from '../../src/sdk/index.ts';
import { scratchHome, startDaemon, TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { isRunning, LONG, linesOf, SEED, sized, storedEvents, times, wholeAudit } from './support.ts';

const KILLS = sized(12, 200);
const VOTERS = ['ana', 'bo'];

/** What the clients were told before a kill. */
interface Told {
  /** By session. */
  events: Map<string, DaemonEvent[]>;
  votes: string[];
}

/** Streams and asks without end. Every voter allows each request, and notes what the daemon told it. */
async function load(voters: Member[], after: number, touch: string, told: Told, signal: AbortSignal): Promise<void> {
  const seen: DaemonEvent[] = [];
  told.events.set(voters[0].sessionId, seen);
  const takePart = async (voter: Member, index: number) => {
    for await (const event of voter.api.followSession({ sessionId: voter.sessionId, after }, { signal })) {
      if (event.id !== undefined) seen.push(event);
      if (event.type !== 'permission_request') continue;
      const { requestId } = event.data;
      await voter.vote(requestId, 'allow').then(
        () => told.votes.push(`${requestId} ${VOTERS[index]}`),
        (error) => expect(error.code).toBe('unreachable'),
      );
    }
  };
  const steps = Array.from({ length: 2000 }, () => [{ stream: 20 }, { ask: 'deploy', times: 3, touch }]).flat();
  const prompted = voters[0].prompt(...steps).catch((error) => expect(error.code).toBe('unreachable'));
  await Promise.all([prompted, ...voters.map(takePart)]);
}

function checkTrail(entries, told: Told, acted: string[]): void {
  const ofType = (type: string) => entries.filter((entry) => entry.type === type);
  const votes = new Set(ofType('vote').map(({ requestId, person }) => `${requestId} ${person}`));
  expect(told.votes.filter((vote) => !votes.has(vote))).toEqual([]);

  const idsOf = (type: string) => ofType(type).map(({ requestId }) => requestId);
  expect(idsOf('decision').sort()).toEqual(idsOf('request').sort());
  const allowed = ofType('decision').filter(({ outcome }) => outcome === 'allowed');
  expect(allowed.filter(({ requestId }) => !VOTERS.every((name) => votes.has(`${requestId} ${name}`)))).toEqual([]);

  const callOf = new Map(ofType('request').map(({ requestId, toolCall }) => [requestId, toolCall.toolCallId]));
  const approvedCalls = new Set(allowed.map(({ requestId }) => callOf.get(requestId)));
  expect(acted.filter((call) => !approvedCalls.has(call))).toEqual([]);
}

test(`${KILLS} SIGKILLs under load lose nothing that anyone was told (seed ${SEED})`, LONG, async () => {
  const home = scratchHome();
  const [touch, pidFile] = [join(home, 'acted'), join(home, 'pids')];
  const options = { home, policy: { permissionStrategy: 'consensus', consensusQuorum: 2 }, quirks: { pidFile } };
  let daemon = await startDaemon(options);
  const tokens = await Promise.all(VOTERS.map((name) => daemon.addPerson(name)));
  const sessions = await times(3, async () => {
    const first = await Member.attach(daemon.api(tokens[0]), { sessionScope: 'thread' });
    return { voters: [first, await first.join(daemon.api(tokens[1]))], id: first.sessionId, checked: 0 };
  });

  const trail = [];
  let actions = 0;
  let compared = 0;
  const moments = fc.sample(fc.noBias(fc.integer({ min: 0, max: 400 })), { seed: SEED, numRuns: KILLS });
  for (const [round, moment] of moments.entries()) {
    const told: Told = { events: new Map(), votes: [] };
    const over = new AbortController();
    const loads = Promise.all(sessions.map(({ voters, checked }) => load(voters, checked, touch, told, over.signal)));
    // Most kills wait until votes flow, so that a slow machine tests as much as a fast one.
    if (round % 4 !== 3) await expect.poll(() => told.votes.length).toBeGreaterThan(0);
    await sleep(moment);
    if (round % 4 !== 3) expect(linesOf(pidFile).filter(isRunning)).not.toEqual([]);
    await daemon.stop('SIGKILL');
    over.abort();
    await loads;
    await expect.poll(() => linesOf(pidFile).filter(isRunning)).toEqual([]);
    // Before the next start, which may launch its agent at once.
    rmSync(pidFile, { force: true });

    if (round % 4 === 1) {
      const recovering = new TestDaemon(home, options);
      await sleep(moment);
      await recovering.stop('SIGKILL');
    }
    daemon = await daemon.restart();

    const api = daemon.api();
    for (const session of sessions) {
      const { id, checked } = session;
      const stored = await storedEvents(api, id, checked);
      expect(stored.map((event) => event.id)).toEqual(stored.map((_, index) => checked + index + 1));
      const seen = told.events.get(id) ?? [];
      compared += seen.length;
      expect(seen).toEqual(seen.map((event) => stored[event.id - checked - 1]));
      if (stored.length > 0) expect(stored.at(-1).type).toBe('turn_error');
      session.checked += stored.length;
    }
    const entries = await wholeAudit(api, { cursor: trail.length });
    checkTrail(entries, told, linesOf(touch));
    expect((await api.listPending()).pending).toEqual([]);
    trail.push(...entries);
    actions += linesOf(touch).length;
    rmSync(touch, { force: true });
  }

  expect(actions).toBeGreaterThan(KILLS);
  expect(compared).toBeGreaterThan(actions);
  expect(await wholeAudit(daemon.api())).toEqual(trail);
  expect(await daemon.cli(['audit', 'verify'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(trail.at(-1).hash),
  });
  console.info(`${KILLS} kills: ${actions} actions, ${trail.length} audit entries`);
});
