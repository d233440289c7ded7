import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Database } from '../../src/store/database.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';

/** What a client of that store knew. The credentials are good for nothing else. */
const KNOWN = {
  token: 'assent_68QEHVVaFLbtRLbOipKg8JbcysnUmbcL',
  clientId: 'client_9d2190745229.rgf2qwYq0-3_0I6wG2RbGCiLXXebjRSY',
  sessionId: 'e5332f56-e7d2-43f4-a216-487b5b1d07ce',
  openRequestId: '1e82788e-0591-44e7-a7e1-51bab7495627',
  eventTypes: [
    'session_update',
    'permission_request',
    'permission_partial_vote',
    'permission_resolved',
    'grant_made',
    'session_update',
    'turn_complete',
    // The prompt, and a burst that is stored packed.
    ...Array(21).fill('session_update'),
    'permission_request',
    'permission_partial_vote',
  ],
  head: '10:3e2d5ed40a8a3ee64d139853c8021a1185c93dfa4134332b3b9da9bace930fe9',
};

test('a store of format 1 opens whole', async () => {
  const home = scratchHome();
  const stateDir = join(home, 'state');
  mkdirSync(stateDir, { mode: 0o700 });
  const dump = readFileSync(new URL('format-1.sql', import.meta.url), 'utf8');
  const old = new Database(join(stateDir, 'assent.db'));
  old.exec(dump.replaceAll('{workspace}', join(home, 'workspace')));
  old.close();

  const daemon = await startDaemon({ home, flags: ['--state-dir', stateDir], settings: { retention: { days: 1e6 } } });
  const ana = daemon.api(KNOWN.token);
  const { sessionId, clientId, eventTypes, openRequestId, head } = KNOWN;
  expect(await ana.createSession({}, { clientId })).toMatchObject({ sessionId, clientId, attached: true });
  const { events } = await ana.sessionHistory({ sessionId });
  expect(events.map(({ type }) => type)).toEqual([...eventTypes, 'permission_resolved', 'turn_error']);
  expect(events.at(-2)?.data).toMatchObject({
    requestId: openRequestId,
    effect: 'cancelled',
    votes: [{ person: 'ana' }],
  });
  expect((await ana.listGrants()).grants).toMatchObject([{ title: 'git push', grantedBy: ['ana', 'bo'] }]);
  expect((await daemon.api().listPeople()).people.map(({ name }) => name)).toEqual(['owner', 'ana', 'bo']);
  expect((await ana.listAudit({ person: 'bo', type: 'decision' })).entries).toMatchObject([{ outcome: 'allowed' }]);
  expect((await daemon.cli(['audit', 'verify', '--state-dir', stateDir, '--head', head])).code).toBe(0);
});
