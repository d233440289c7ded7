import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

test.each(['SIGTERM', 'SIGINT'] as const)('%s cancels what is open, tells clients and exits with 0', async (signal) => {
  const daemon = await startDaemon();
  const owner = await Member.attach(daemon.api());
  const watcher = await owner.watch();
  const marker = join(daemon.workspace, 'marker');
  const requestId = await owner.raise(watcher, { touch: marker });
  await owner.prompt({ say: 'queued' });

  daemon.child.kill(signal);
  expect(await daemon.exited).toEqual([0, null]);
  expect((await watcher.next('permission_resolved')).data).toMatchObject({ requestId, effect: 'cancelled' });
  for (let turn = 0; turn < 2; turn++) expect((await watcher.next('turn_error')).data.code).toBe('shutting_down');
  expect(existsSync(marker)).toBe(false);
  expect(existsSync(join(daemon.stateDir, 'daemon.json'))).toBe(false);

  const next = await daemon.restart();
  expect((await next.api().listAudit({ type: 'decision' })).entries).toMatchObject([{ requestId }]);
});

test('a second signal does not wait for an agent that will not stop', async () => {
  const daemon = await startDaemon({ quirks: { stubborn: true } });
  const owner = await Member.attach(daemon.api());
  await owner.raise(await owner.watch());
  // Two of one kind could be merged into one on their way.
  daemon.child.kill('SIGTERM');
  daemon.child.kill('SIGINT');
  expect(await daemon.exited).toEqual([1, null]);
});
