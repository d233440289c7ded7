import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

test('the agent acts after the second vote and not before', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
  const ana = await Member.attach(daemon.api());
  const bo = await ana.join();
  const watcher = await ana.watch();
  const marker = join(daemon.workspace, 'marker');
  const requestId = await ana.raise(watcher, { touch: marker });

  expect(await ana.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  await watcher.next('permission_partial_vote');
  expect(existsSync(marker)).toBe(false);

  expect(await bo.vote(requestId, 'allow')).toEqual({ kind: 'resolved', resolvedOptionId: 'allow' });
  expect((await watcher.report()).answers).toEqual(['allow']);
  expect(existsSync(marker)).toBe(true);
});
