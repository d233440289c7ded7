import { AssentError } from '../../protocol/errors.ts';
import type { OperationName, Output } from '../../protocol/operations/index.ts';
import { PERMISSION_POLICIES } from '../../protocol/policies.ts';
import { VERSION } from '../../protocol/version.ts';
import { notificationHandlers, type PushDesk } from '../../sessions/handlers/notifications.ts';
import { peopleHandlers } from '../../sessions/handlers/people.ts';
import type { Handlers } from '../../sessions/handlers/types.ts';
import type { Caller } from '../../sessions/interface.ts';
import type { Office } from '../../sessions/office.ts';
import { HUB_CHAIN } from '../subjects.ts';
import type { Fleet } from './fleet.ts';
import { forward, nodeFor, placeFor } from './forward.ts';
import { appendAudit, type Page } from './ledger.ts';

export interface HubContext {
  fleet: Fleet;
  push: PushDesk;
  baseUrl(): string;
  /** Throws if the hub's own settings are not valid. */
  reloadSettings(): void;
}

/** The node checks the role and the input of these, and audits what it refuses. */
export const BY_THE_SESSIONS_NODE = 'node';

type HubHandlers = { [Name in OperationName]: Handlers<HubContext>[Name] | typeof BY_THE_SESSIONS_NODE };

function officeOver({ fleet, baseUrl }: HubContext, page: Page, people = fleet.ledger.people): { office: Office } {
  const audit: Office['audit'] = (record) => appendAudit(page, record);
  // Streams close and votes go as each hub and node takes in the new ledger.
  return { office: { people, authenticator: fleet.authenticator, baseUrl, audit, admitted() {}, revoked() {} } };
}

/** Makes a daemon's handler for people work on the fleet's, and returns once the nodes know. */
function changingPeople<Input, Result>(handler: (context: { office: Office }, caller: Caller, input: Input) => Result) {
  return async (context: HubContext, caller: Caller, input: Input): Promise<Result> => {
    const { fleet } = context;
    const result = await fleet.ledger.change((page, people) => {
      // Another hub may just have revoked the caller, or used the same invitation.
      fleet.authenticator.confirm(caller.principal.credentialHash);
      page.audit = page.audit.filter(({ seq }) => seq >= fleet.outbox.publishedThrough);
      return handler(officeOver(context, page, people), caller, input);
    });
    await Promise.all([fleet.briefAll(), fleet.outbox.flush().catch(() => {})]);
    return result;
  };
}

function askAll<Name extends OperationName>(fleet: Fleet, name: Name, caller: Caller) {
  return Promise.all(
    fleet.nodes.up.map(async (node) => ({ node, answer: await forward(fleet, node, name, caller, {}) })),
  );
}

const WITHOUT_NODES: Output<'capabilities'> = {
  v: 1,
  version: VERSION,
  features: ['health', 'capabilities'],
  transports: ['rest'],
  workspaceCwd: '',
  agent: { name: 'none' },
  policy: { permission: 'first-responder', modes: [...PERMISSION_POLICIES], guarded: false },
  limits: {},
};

export const HUB_HANDLERS: HubHandlers = {
  resumeSession: BY_THE_SESSIONS_NODE,
  loadSession: BY_THE_SESSIONS_NODE,
  sessionStatus: BY_THE_SESSIONS_NODE,
  sessionHistory: BY_THE_SESSIONS_NODE,
  followSession: BY_THE_SESSIONS_NODE,
  heartbeat: BY_THE_SESSIONS_NODE,
  detach: BY_THE_SESSIONS_NODE,
  closeSession: BY_THE_SESSIONS_NODE,
  prompt: BY_THE_SESSIONS_NODE,
  cancelTurn: BY_THE_SESSIONS_NODE,
  setModel: BY_THE_SESSIONS_NODE,
  setMode: BY_THE_SESSIONS_NODE,
  setConfigOption: BY_THE_SESSIONS_NODE,
  runShell: BY_THE_SESSIONS_NODE,
  vote: BY_THE_SESSIONS_NODE,
  answerQuestion: BY_THE_SESSIONS_NODE,

  async createSession({ fleet }, caller, input) {
    const node = placeFor(fleet, input);
    const attachment = await forward(fleet, node, 'createSession', caller, input);
    fleet.directory.note(attachment.sessionId, node.name);
    return attachment;
  },

  /** Those of the node that a session would go to. */
  capabilities: ({ fleet }, caller) =>
    fleet.nodes.up.length > 0 ? forward(fleet, placeFor(fleet, {}), 'capabilities', caller, {}) : WITHOUT_NODES,

  listNodes: ({ fleet }) => ({ nodes: fleet.nodes.summaries() }),

  listSessions({ fleet }, _caller, { cwd, size, cursor }) {
    const workspace = new Map(fleet.nodes.all.map((node) => [node.name, node.workspace]));
    const wanted = fleet.directory
      .sessions()
      .filter(
        ({ node = '', workspaceCwd }) => cwd === undefined || cwd === workspace.get(node) || cwd === workspaceCwd,
      );
    const older = wanted.filter(({ createdAt }) => cursor === undefined || Date.parse(createdAt) < cursor);
    // The cursor is a time, so a page takes in all sessions of its last millisecond.
    const lastAt = older[size - 1]?.createdAt ?? '';
    const sessions = older.filter(({ createdAt }) => createdAt >= lastAt);
    return { sessions, nextCursor: sessions.length < older.length ? `${Date.parse(lastAt)}` : undefined };
  },

  listPending: ({ fleet }) => fleet.directory.inbox.state.snapshot(),

  followPending: ({ fleet }, { principal }) =>
    fleet.connections.feed(principal, HUB_CHAIN, (sink) => fleet.directory.inbox.follow(sink)),

  async listGrants({ fleet }, caller, input) {
    if (input.sessionId !== undefined) return forward(fleet, await nodeFor(fleet, input), 'listGrants', caller, input);
    return { grants: (await askAll(fleet, 'listGrants', caller)).flatMap(({ answer }) => answer.grants) };
  },

  async revokeGrant({ fleet }, caller, input) {
    const holders = (await askAll(fleet, 'listGrants', caller)).filter(({ answer }) =>
      answer.grants.some(({ grantId }) => grantId === input.grantId),
    );
    if (holders.length === 0) throw new AssentError('grant_not_found', 'No node that is up has such a grant.', input);
    await Promise.all(holders.map(({ node }) => forward(fleet, node, 'revokeGrant', caller, input)));
  },

  listAudit({ fleet }, _caller, query) {
    if (query.node !== undefined && query.node !== HUB_CHAIN) fleet.nodes.known(query.node);
    return fleet.audit.page(query);
  },

  async deepHealth({ fleet }, caller) {
    const reports = (await askAll(fleet, 'deepHealth', caller)).map(({ answer }) => answer);
    const sum = (of: (report: Output<'deepHealth'>) => number): number =>
      reports.reduce((total, report) => total + Number(of(report)), 0);
    const total = (key: keyof Output<'deepHealth'>['totals']): number => sum(({ totals }) => totals[key]);
    return {
      status:
        reports.length === fleet.nodes.all.length && reports.every(({ status }) => status === 'ok') ? 'ok' : 'degraded',
      channelAlive: reports.some(({ channelAlive }) => channelAlive),
      sessions: sum(({ sessions }) => sessions),
      connectedClients: sum(({ connectedClients }) => connectedClients),
      streams: fleet.connections.count,
      activePrompts: sum(({ activePrompts }) => activePrompts),
      pendingPermissions: fleet.directory.inbox.state.requests.size,
      oldestPendingMs: Math.max(0, ...reports.map(({ oldestPendingMs }) => oldestPendingMs)),
      storeBytes: sum(({ storeBytes }) => storeBytes),
      totals: {
        allowed: total('allowed'),
        rejected: total('rejected'),
        cancelled: total('cancelled'),
        votes: total('votes'),
        refusals: total('refusals'),
        unasked: total('unasked'),
        agentStarts: total('agentStarts'),
        agentCrashes: total('agentCrashes'),
      },
    };
  },

  /** This hub's and every node's, each from its own file. `policy` has each node's under its name. */
  async reloadSettings({ fleet, reloadSettings }, caller) {
    reloadSettings();
    const reloads = fleet.nodes.all.map(async ({ name }) => {
      const answer = await forward(fleet, fleet.nodes.require(name), 'reloadSettings', caller, {});
      return { name, ...answer };
    });
    const results = await Promise.allSettled(reloads);
    const failures = results.flatMap((result, index) =>
      result.status === 'rejected' ? [`${fleet.nodes.all[index]?.name}: ${result.reason.message}`] : [],
    );
    if (failures.length > 0)
      throw new AssentError('invalid_settings', `Not every node reloaded. ${failures.join(' ')}`);
    const answers = await Promise.all(reloads);
    return {
      policy: Object.fromEntries(answers.map(({ name, policy }) => [name, policy])),
      warnings: answers.flatMap(({ name, warnings }) => warnings.map((warning) => `${name}: ${warning}`)),
    };
  },

  whoAmI: (context, caller) =>
    peopleHandlers.whoAmI(officeOver(context, context.fleet.ledger.page), { ...caller, loopback: false }),
  listPeople: (context) => peopleHandlers.listPeople(officeOver(context, context.fleet.ledger.page)),
  addPerson: changingPeople(peopleHandlers.addPerson),
  invite: changingPeople(peopleHandlers.invite),
  pair: changingPeople(peopleHandlers.pair),
  revokePerson: changingPeople(peopleHandlers.revokePerson),
  revokeDevice: changingPeople(peopleHandlers.revokeDevice),
  ...notificationHandlers,
};
