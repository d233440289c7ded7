import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchHome, startDaemon } from '../support/daemon.ts';
import { agentText, Member, Watcher } from '../support/member.ts';

async function backedUp() {
  const daemon = await startDaemon();
  const anaToken = await daemon.addPerson('ana');
  const { code } = await daemon.api().invite({ name: 'ana' });
  const ana = await Member.attach(daemon.api(anaToken));
  const watcher = await ana.watch();
  await ana.vote(await ana.raise(watcher), 'allow', { grant: true });
  await watcher.report();
  const file = join(daemon.home, 'backup.db');
  expect(await daemon.cli(['backup', file])).toMatchObject({ code: 0, stderr: '' });
  return { daemon, anaToken, code, ana, watcher, file };
}

async function restored(file: string) {
  const home = scratchHome();
  expect(await runCli(home, ['restore', file])).toMatchObject({ code: 0, stdout: expect.stringContaining('ana') });
  return startDaemon({ home });
}

test('a restore brings back people, clients, history and the audit trail, but no grant or invitation', async () => {
  const { daemon, anaToken, code, ana, watcher, file } = await backedUp();
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readFileSync(file).includes(anaToken)).toBe(false);
  const { entries } = await daemon.api().listAudit();
  expect((await daemon.api().listGrants()).grants).toHaveLength(1);

  const second = await restored(file);
  const api = second.api(anaToken);
  const { sessionId } = ana;
  expect((await api.heartbeat({ sessionId }, ana.as)).publicClientId).toBe(ana.publicClientId);
  expect((await api.listAudit()).entries.slice(0, entries.length)).toEqual(entries);
  const withoutIds = (events) => events.map(({ id: _, ...event }) => event);
  expect(withoutIds((await api.sessionHistory({ sessionId })).events)).toEqual(withoutIds(watcher.events));
  expect((await api.listGrants()).grants).toEqual([]);
  await expect(second.api(code).pair()).rejects.toMatchObject({ code: 'unauthorized' });
});

test.each(['with', 'without'])('an old cursor %s its epoch never resumes into other events', async (epochToo) => {
  const { daemon, ana, watcher, file } = await backedUp();
  const { sessionId } = ana;
  const { eventEpoch } = await ana.prompt({ say: 'lost' });
  const { id: after } = await watcher.next('turn_complete');
  await daemon.stop();

  const api = (await restored(file)).api();
  const owner = await Member.attach(api);
  const live = await owner.watch();
  await owner.prompt({ stream: 20 });
  await live.next('turn_complete');
  const epoch = epochToo === 'with' ? eventEpoch : undefined;
  const back = await Watcher.open((options) => api.followSession({ sessionId, after, epoch }, options));
  await back.next('replay_complete');
  expect(back.events[0].type).toBe('state_resync_required');
  expect(back.events.slice(1, -1)).toEqual((await api.sessionHistory({ sessionId })).events);
});

test('a backup under load is one consistent moment, and the daemon goes on deciding', async () => {
  const daemon = await startDaemon({ policy: { rules: [{ command: 'ls', then: 'allow' }] } });
  await daemon.addPerson('ana');
  const owner = await Member.attach(daemon.api());
  const watcher = await owner.watch();
  await owner.prompt({ ask: 'ls', times: 1e9 });
  await watcher.next('permission_resolved');
  const file = join(daemon.home, 'backup.db');
  expect((await daemon.cli(['backup', file])).code).toBe(0);
  await owner.api.cancelTurn({ sessionId: owner.sessionId });
  await watcher.next('turn_complete');
  const { answers } = JSON.parse(watcher.events.map(agentText).findLast(Boolean));
  expect(new Set(answers.slice(0, -1))).toEqual(new Set(['allow']));

  const second = await restored(file);
  expect(await second.cli(['audit', 'verify'])).toMatchObject({ code: 0 });
  const api = second.api();
  const { events } = await api.sessionHistory({ sessionId: owner.sessionId, limit: 2 });
  const { entries } = await api.listAudit({ type: 'decision', order: 'desc', limit: 1 });
  expect(events).toMatchObject([{ data: { requestId: entries[0].requestId } }, { type: 'turn_error' }]);
});

test('nothing is overwritten, and a failure leaves nothing behind', async () => {
  const { daemon, file } = await backedUp();
  const bytes = readFileSync(file);
  const fails = async (home: string, args: string[], reason: RegExp) =>
    expect(await runCli(home, args)).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });

  await fails(daemon.home, ['backup', file], /exists/);
  await fails(daemon.home, ['restore', file], /state_locked/);
  await daemon.stop();
  await fails(daemon.home, ['restore', file], /in the way/);
  expect((await daemon.cli(['backup', `${file}.stopped`])).code).toBe(0);

  const home = scratchHome();
  const [stateDir, bad] = [join(home, 'state'), join(home, 'bad.db')];
  await fails(home, ['backup', bad], /no store/);
  await fails(home, ['restore', bad, '--state-dir', stateDir], /no such file/);
  expect(existsSync(bad)).toBe(false);
  for (const [contents, reason] of [
    ['', /not a store/],
    ['text '.repeat(1000), /not a database/],
    [bytes.subarray(0, bytes.length / 2), /malformed/],
  ] as const) {
    writeFileSync(bad, contents);
    await fails(home, ['restore', bad, '--state-dir', stateDir], reason);
  }
  expect(readdirSync(stateDir)).toEqual(['daemon.lock']);
  expect(readFileSync(file).equals(bytes)).toBe(true);
});
