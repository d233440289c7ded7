import { expect, onTestFinished, test, vi } from 'vitest';
import { OPERATION_BY_METHOD } from '../../src/acp/methods.ts';
import { OPERATIONS, type OperationName } from '../../src/protocol/operations/index.ts';
import { HttpServer } from '../../src/rest/server.ts';
import { SocketClient } from '../acp/client.ts';
import type { TestDaemon } from '../support/daemon.ts';
import { raw } from '../support/http.ts';
import { embedded, SHELL, scene } from './scene.ts';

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

/** The same for the routes that are not an operation's. The last two sign out and use an invitation up. */
const OTHER_ROUTES: Record<string, string> = {
  'GET /health': 'anyone',
  ...Object.fromEntries(
    ['/', '/sw.js', '/manifest.webmanifest', '/assets/:name'].flatMap((path) => [
      [`GET ${path}`, 'anyone'],
      [`HEAD ${path}`, 'anyone'],
    ]),
  ),
  'GET /openapi.json': 'viewer',
  'GET /metrics': 'viewer',
  'GET /audit/export': 'approver',
  // These only carry messages. Each of those is held to its method's role.
  'GET /acp': 'any credential',
  'POST /acp': 'any credential',
  'DELETE /acp': 'any credential',
  'DELETE /console/session': 'viewer',
  'POST /console/session': 'invitee or owner',
};

const ACP_METHODS: Record<string, string> = {
  'session/load': 'viewer',
  'session/resume': 'viewer',
  'session/list': 'viewer',
  '_qwen/health': 'viewer',
  '_qwen/session/heartbeat': 'viewer',
  '_assent/capabilities': 'viewer',
  '_assent/whoAmI': 'viewer',
  '_assent/sessionStatus': 'viewer',
  '_assent/sessionHistory': 'viewer',
  '_assent/listPending': 'viewer',
  '_assent/listGrants': 'viewer',
  'session/new': 'requester',
  'session/prompt': 'requester',
  'session/cancel': 'requester',
  'session/set_model': 'requester',
  'session/set_config_option': 'requester',
  'session/permission': 'requester',
  '_assent/answerQuestion': 'requester',
  'session/set_mode': 'approver',
  '_assent/revokeGrant': 'approver',
  '_assent/listAudit': 'approver',
  '_qwen/session/shell': 'owner',
  '_qwen/session/detach': 'viewer',
  // Of the shared session.
  'session/close': 'approver',
};

function expected(standing: string, needed: string): string {
  if (needed === 'anyone' || (needed === 'any credential' && standing !== 'nobody')) return 'admitted';
  if (needed === 'invitee or owner') return expected(standing, standing === 'owner' ? 'owner' : 'invitee');
  if (standing === needed) return 'admitted';
  if (!LADDER.includes(standing)) return 'unauthorized';
  return needed !== 'invitee' && LADDER.indexOf(standing) > LADDER.indexOf(needed) ? 'admitted' : 'role_forbidden';
}

const routesOf = (name: string): string[] => [OPERATIONS[name].route, ...(OPERATIONS[name].aliases ?? [])];

async function tokenOf(standing: string, daemon: TestDaemon): Promise<string | null> {
  if (standing === 'invitee') return (await daemon.api().invite({ name: 'ana', role: 'approver' })).code;
  if (standing === 'nobody') return null;
  return standing === 'owner' ? daemon.token : daemon.addPerson('ana', standing);
}

test('every HTTP route and every ACP method has a row', async () => {
  const added = vi.spyOn(HttpServer.prototype, 'route');
  onTestFinished(() => added.mockRestore());
  await embedded();
  const rows = [...Object.keys(NEEDS).flatMap(routesOf), ...Object.keys(OTHER_ROUTES)];
  expect(added.mock.calls.map(([route]) => route).sort()).toEqual(rows.sort());
  expect([...OPERATION_BY_METHOD.keys()].sort()).toEqual(Object.keys(ACP_METHODS).sort());
});

test('every operation has a row', () => {
  expect(Object.keys(NEEDS).sort()).toEqual(Object.keys(OPERATIONS).sort());
});

test.each(['nobody', 'invitee', ...LADDER])('every route admits %s exactly where the table says', async (standing) => {
  const { daemon, me } = await scene({ flags: SHELL });
  const token = await tokenOf(standing, daemon);

  const [got, wanted] = [{}, {}];
  // In the table's order, which uses the invitation up last.
  for (const [name, needed] of Object.entries(NEEDS)) {
    for (const route of routesOf(name)) {
      const headers = { 'x-qwen-client-id': me.as.clientId };
      const { status, body } = await raw(daemon, route.replace(/:\w+/g, 'none'), { token, headers });
      const wasAdmitted = status < 500 && status !== 401 && status !== 403 && body?.code !== 'route_not_found';
      got[route] = wasAdmitted ? 'admitted' : body.code;
      wanted[route] = expected(standing, needed);
    }
  }
  expect(got).toEqual(wanted);
});

test.each(['nobody', 'invitee', ...LADDER])('so do the other routes, for %s', async (standing) => {
  const { daemon, api } = await scene();
  const token = await tokenOf(standing, daemon);
  const [got, wanted] = [{}, {}];
  for (const [route, needed] of Object.entries(OTHER_ROUTES)) {
    // Signing out ends a token, so it is tried with a second device's.
    const signsOut = route === 'DELETE /console/session' && LADDER.includes(standing);
    const link = signsOut && (await api.invite({ name: standing === 'owner' ? 'owner' : 'ana' }));
    const used = link ? (await daemon.api(link.code).pair({})).token : token;
    const options = { token: used, headers: { origin: daemon.url } };
    const { status, body } = await raw(daemon, route.replace(/:\w+/g, 'none'), options);
    got[route] = status < 500 && status !== 401 && status !== 403 ? 'admitted' : body.code;
    wanted[route] = expected(standing, needed);
  }
  expect(got).toEqual(wanted);
});

test.each(LADDER)('every ACP method admits %s exactly where the table says', async (standing) => {
  const { daemon, sessionId } = await scene({ flags: SHELL });
  const client = await new SocketClient({ url: daemon.url, token: await tokenOf(standing, daemon) }).initialize();
  const params = { sessionId, prompt: [{ type: 'text', text: 'hi' }], requestId: 'none', mcpServers: [] };
  const [got, wanted] = [{}, {}];
  for (const [method, needed] of Object.entries(ACP_METHODS)) {
    await client.request('session/resume', { sessionId });
    const { errorKind, httpStatus } = await client.request(method, params).then(
      () => ({}),
      (error) => error.data,
    );
    got[method] = [401, 403, 500].includes(httpStatus) ? errorKind : 'admitted';
    wanted[method] = expected(standing, needed);
  }
  expect(got).toEqual(wanted);
});

test('an invitation opens no ACP connection', async () => {
  const { daemon } = await scene();
  const token = await tokenOf('invitee', daemon);
  const body = { jsonrpc: '2.0', id: 1, method: 'initialize', params: { protocolVersion: 1 } };
  const reply = await raw(daemon, 'POST /acp', { token, body });
  expect(reply.headers['acp-connection-id']).toBeUndefined();
  expect(JSON.stringify(reply.body)).toContain('unauthorized');
});
