import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';
import {
  CAPPED_HEAP,
  expectToApprove,
  follow,
  isRunning,
  LONG,
  linesOf,
  misbehave,
  peakMb,
  rawStream,
  sized,
  startSession,
  UNRULY_AGENT,
} from './support.ts';

test('a crash leaves no dead handle: idle, streaming or with a request pending', async () => {
  const { daemon, owner, watcher } = await startSession();
  const other = await Member.attach(daemon.api(), { sessionScope: 'thread' });
  const second = await (await owner.join()).watch();
  const states = {
    idle: async () => {},
    streaming: () => owner.prompt({ stream: 1e9, perSecond: 100 }).then(() => owner.prompt({ say: 'queued' })),
    pending: () => owner.raise(watcher),
  };
  for (const enter of Object.values(states)) {
    await owner.prompt({ report: true });
    const { pid } = await watcher.report();
    await enter();
    process.kill(pid, 'SIGKILL');
    for (const client of [watcher, second]) {
      let notice = await client.next('notice');
      while (notice.data.code !== 'agent_lost') notice = await client.next('notice');
    }
    expect(await owner.api.deepHealth()).toMatchObject({ activePrompts: 0, pendingPermissions: 0 });
    await expectToApprove(other);
  }
  expect((await second.next('permission_resolved')).data).toMatchObject({ effect: 'cancelled', reason: 'agent_lost' });
  await expectToApprove(owner);
});

test('an agent that crashes at every start is started ever more slowly', async () => {
  const home = scratchHome();
  const starts = join(home, 'starts');
  const daemon = await startDaemon({
    home,
    agent: ['sh', '-c', 'date +%s%3N >> "$0"; echo no key >&2; exit 7', starts],
  });
  while (linesOf(starts).length < 6) {
    const failure = { code: 'agent_lost', message: expect.stringMatching(/code 7.*no key/) };
    await expect(daemon.api().createSession()).rejects.toMatchObject(failure);
  }
  // A slow machine only makes the wait longer.
  const [before, last] = linesOf(starts).slice(-2).map(Number);
  expect(last - before).toBeGreaterThan(900);
});

test('a silent agent is flagged and freed by a cancel, while a slow one and a waiting one are left alone', async () => {
  const settings = { agent: { quietAfterMs: 3000, cancelGraceMs: 200 } };
  const { daemon, owner, watcher, sessionId } = await startSession({ settings });
  const thread = () => Member.attach(daemon.api(), { sessionScope: 'thread' });
  const [slow, waiting] = [await thread(), await thread()];
  const [slowEvents, waitingEvents] = [await slow.watch(), await waiting.watch()];
  await slow.prompt({ stream: 1e9, perSecond: 20 });
  const requestId = await waiting.raise(waitingEvents);
  await owner.prompt({ hang: true });

  expect((await watcher.next('notice')).data.code).toBe('agent_quiet');
  await owner.api.cancelTurn({ sessionId });
  expect((await watcher.next('turn_complete')).data.stopReason).toBe('cancelled');
  await expectToApprove(owner);

  expect([...slowEvents.events, ...waitingEvents.events].filter(({ type }) => /notice|turn_/.test(type))).toEqual([]);
  await waiting.vote(requestId, 'allow');
  expect((await waitingEvents.report()).answers).toEqual(['allow']);
});

test.each(['initialize', 'session/new'])('an agent that hangs in %s times out and is stopped', async (method) => {
  const home = scratchHome();
  const pidFile = join(home, 'pids');
  const quirks = { ignores: [method], stubborn: true, pidFile };
  const daemon = await startDaemon({ home, quirks, settings: { agent: { callTimeoutMs: 1000 } } });
  await expect(daemon.api().createSession()).rejects.toMatchObject({ code: 'agent_timeout' });
  await expect.poll(() => linesOf(pidFile).filter(isRunning)).toEqual([]);
});

test.each(['closing the session', 'SIGTERM', 'SIGKILL'] as const)(
  'orphans do not pile up: %s ends a wrapped agent that ignores SIGTERM',
  async (ending) => {
    const home = scratchHome();
    const pidFile = join(home, 'pids');
    const bystander = spawn('sleep', ['600']);
    onTestFinished(() => void bystander.kill());
    const wrapped = [process.execPath, SCRIPTED_AGENT, JSON.stringify({ stubborn: true, pidFile })];
    const { daemon, owner, sessionId } = await startSession({
      home,
      agent: ['sh', '-c', '"$@"; true', 'sh', ...wrapped],
    });
    expect(linesOf(pidFile).filter(isRunning)).toHaveLength(1);

    await (ending === 'closing the session' ? owner.api.closeSession({ sessionId }) : daemon.stop(ending));
    await expect.poll(() => linesOf(pidFile).filter(isRunning)).toEqual([]);
    expect(isRunning(bystander.pid)).toBe(true);
  },
);

test('an endless flood leaves room for approvals in another session, and can be cancelled', async () => {
  const daemon = await startDaemon({ env: CAPPED_HEAP });
  const flooded = await Member.attach(daemon.api(), { sessionScope: 'thread' });
  const progress = follow(await rawStream(daemon, flooded.sessionId), 0);
  await flooded.prompt({ stream: 1e9 });
  await expect.poll(() => progress.lastId).toBeGreaterThan(10_000);
  await expectToApprove(await Member.attach(daemon.api()));
  await flooded.api.cancelTurn({ sessionId: flooded.sessionId });
  await expect.poll(() => progress).toMatchObject({ turns: 1, gaps: 0 });
});

test.each([
  ['floodStderr', sized(200, 2000), 'turn_complete'],
  ['floodJunk', sized(100, 2000), 'turn_complete'],
  ['writeEndlessLine', undefined, 'turn_error'],
  ['callWithoutReading', undefined, 'turn_error'],
  ['closeStdout', undefined, 'turn_error'],
] as const)(
  'an agent that does %s costs bounded memory and log, and the session goes on',
  LONG,
  async (how, size, end) => {
    const { daemon, owner, watcher } = await startSession({ agent: UNRULY_AGENT, env: CAPPED_HEAP });
    await misbehave(owner, how, size);
    const { data } = await watcher.next(end);
    if (end === 'turn_error') expect(data.code).toMatch(/^agent_/);
    await misbehave(owner, 'behave');
    await watcher.next('turn_complete');
    expect(peakMb(daemon)).toBeLessThan(400);
    expect(daemon.output.length).toBeLessThan(5000);
  },
);
