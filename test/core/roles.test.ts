import { expect, test } from 'vitest';
import { OPERATIONS, type OperationName } from '../../src/protocol/operations/index.ts';
import { raw } from '../support/http.ts';
import { SHELL, scene } from './scene.ts';

const LADDER = ['viewer', 'requester', 'approver', 'owner'];

/** The least role that each operation takes, written down apart from the code that enforces it. */
const NEEDS: Record<OperationName, string> = {
  capabilities: 'viewer',
  deepHealth: 'viewer',
  whoAmI: 'viewer',
  createSession: 'viewer',
  resumeSession: 'viewer',
  loadSession: 'viewer',
  listSessions: 'viewer',
  sessionStatus: 'viewer',
  sessionHistory: 'viewer',
  followSession: 'viewer',
  heartbeat: 'viewer',
  detach: 'viewer',
  listPending: 'viewer',
  followPending: 'viewer',
  listGrants: 'viewer',
  listNodes: 'viewer',
  prompt: 'requester',
  cancelTurn: 'requester',
  closeSession: 'requester',
  vote: 'requester',
  answerQuestion: 'requester',
  setModel: 'requester',
  setConfigOption: 'requester',
  pushKey: 'requester',
  subscribePush: 'requester',
  unsubscribePush: 'requester',
  setMode: 'approver',
  revokeGrant: 'approver',
  listAudit: 'approver',
  reloadSettings: 'owner',
  addPerson: 'owner',
  invite: 'owner',
  listPeople: 'owner',
  revokePerson: 'owner',
  revokeDevice: 'owner',
  runShell: 'owner',
  pair: 'invitee',
};

function expected(standing: string, needed: string): string {
  if (standing === needed) return 'admitted';
  if (!LADDER.includes(standing)) return 'unauthorized';
  return needed !== 'invitee' && LADDER.indexOf(standing) > LADDER.indexOf(needed) ? 'admitted' : 'role_forbidden';
}

test('every operation has a row', () => {
  expect(Object.keys(NEEDS).sort()).toEqual(Object.keys(OPERATIONS).sort());
});

test.each(['nobody', 'invitee', ...LADDER])('every route admits %s exactly where the table says', async (standing) => {
  const { daemon, api, me } = await scene({ flags: SHELL });
  let token = standing === 'nobody' ? null : daemon.token;
  if (standing === 'invitee') token = (await api.invite({ name: 'ana', role: 'approver' })).code;
  else if (token && standing !== 'owner') token = await daemon.addPerson('ana', standing);

  const [got, wanted] = [{}, {}];
  // In the table's order, which uses the invitation up last.
  for (const [name, needed] of Object.entries(NEEDS)) {
    for (const route of [OPERATIONS[name].route, ...(OPERATIONS[name].aliases ?? [])]) {
      const headers = { 'x-qwen-client-id': me.as.clientId };
      const { status, body } = await raw(daemon, route.replace(/:\w+/g, 'none'), { token, headers });
      const wasAdmitted = status < 500 && status !== 401 && status !== 403 && body?.code !== 'route_not_found';
      got[route] = wasAdmitted ? 'admitted' : body.code;
      wanted[route] = expected(standing, needed);
    }
  }
  expect(got).toEqual(wanted);
});
