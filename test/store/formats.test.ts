import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Database } from '../../src/store/database.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';

/** What a client of that store knew. The credentials are good for nothing else. */
const KNOWN = {
  token: 'assent_xXS1May_33CbwjUMIXX7xGba5t5TByUU',
  clientId: 'client_d5d633b98eb7.iUTciUWEJCav1XaUF-MLC6F803UWLXbu',
  sessionId: '64086152-ea1f-4de3-b64d-e048dc2a2dc0',
  openRequestId: '2cbd01af-9110-4279-bc0b-05be0250670c',
  eventTypes: [
    'session_update',
    'permission_request',
    'permission_partial_vote',
    'permission_resolved',
    'grant_made',
    'session_update',
    'turn_complete',
    'session_update',
    'permission_request',
    'permission_partial_vote',
  ],
  head: '10:b7c544cad4c32d81099c6ee57a99ab02071796fb6abf36ce1a324fe714e674f0',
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
