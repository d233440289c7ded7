import { expect, onTestFinished, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { startPlainServer } from './cluster.ts';
import { TestHub, wholeTrail } from './fleet.ts';

test('on one plain server, a daemon that joins before any hub, and restarts, keeps one audit chain', async () => {
  const nats = await startPlainServer();
  onTestFinished(nats.stop);
  const alone = await startDaemon();
  const member = await Member.attach(alone.api());
  await member.vote(await member.raise(await member.watch()), 'allow');

  const joined = await alone.restart('SIGTERM', { flags: ['--node', 'alpha', '--nats', nats.url] });
  const hub = await new TestHub(nats.url).listening();
  await hub.sees('alpha');
  await expect.poll(() => wholeTrail(hub.api(), { node: 'alpha' })).toEqual(await wholeTrail(joined.api()));

  const restarted = await joined.restart();
  const own = await wholeTrail(restarted.api());
  expect(own.filter(({ type }) => ['policy', 'decision'].includes(type))).toHaveLength(4);
  await expect.poll(() => wholeTrail(hub.api(), { node: 'alpha' })).toEqual(own);
  const { sessionId } = member;
  await expect.poll(() => hub.api().resumeSession({ sessionId }).catch(String)).toMatchObject({ sessionId });
  expect(await hub.cli('audit', 'verify')).toMatchObject({ code: 0 });
});
