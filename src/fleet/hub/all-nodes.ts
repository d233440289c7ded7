// The operations that a hub answers by asking every node. One that is silent or talks nonsense counts as down.

import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { Output } from '../../protocol/operations/index.ts';
import type { Grant } from '../../protocol/permissions.ts';
import { PERMISSION_POLICIES } from '../../protocol/policies.ts';
import { VERSION } from '../../protocol/version.ts';
import type { Handlers } from '../../sessions/handlers/types.ts';
import type { Caller } from '../../sessions/interface.ts';
import type { Fleet } from './fleet.ts';
import { forward, nodeFor, placeFor } from './forward.ts';
import type { HubContext } from './handlers.ts';

const PATIENCE_MS = 5000;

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

type Asked = 'capabilities' | 'listGrants' | 'deepHealth' | 'reloadSettings';

async function askAll<Name extends Asked>(fleet: Fleet, name: Name, caller: Caller, nodes = fleet.nodes.all) {
  const answers = new Map<string, Output<Name>>();
  const failures: string[] = [];
  const ask = async (node: string) => forward(fleet, fleet.nodes.require(node), name, caller, {}, PATIENCE_MS);
  await Promise.all(
    nodes.map(({ name: node }) =>
      ask(node).then(
        (answer) => answers.set(node, answer as Output<Name>),
        (error: unknown) => failures.push(`${node}: ${messageOf(error)}`),
      ),
    ),
  );
  return { answers: [...answers].sort(([one], [other]) => (one < other ? -1 : 1)), failures };
}

async function allGrants(fleet: Fleet, caller: Caller): Promise<{ grants: Grant[]; failures: string[] }> {
  const { answers, failures } = await askAll(fleet, 'listGrants', caller);
  const grants = answers.flatMap(([node, answer]) =>
    answer.grants.filter(({ sessionId }) => fleet.directory.ownerOf(sessionId) === node),
  );
  return { grants, failures };
}

type Health = Output<'deepHealth'>;

export const allNodesHandlers = {
  /** Those of the node that a session would go to, or else of any. */
  async capabilities({ fleet }, caller) {
    if (fleet.nodes.up.length === 0) return WITHOUT_NODES;
    const usual = placeFor(fleet, {});
    for (const nodes of [[usual], fleet.nodes.up.filter((node) => node !== usual)]) {
      const [first] = (await askAll(fleet, 'capabilities', caller, nodes)).answers;
      if (first) return first[1];
    }
    throw new AssentError('node_unavailable', 'No node answers. `assent nodes` lists them.');
  },

  async listGrants({ fleet }, caller, input) {
    if (input.sessionId !== undefined) return forward(fleet, await nodeFor(fleet, input), 'listGrants', caller, input);
    return { grants: (await allGrants(fleet, caller)).grants };
  },

  async revokeGrant({ fleet }, caller, input) {
    const { grants, failures } = await allGrants(fleet, caller);
    const holders = new Set<string | undefined>();
    for (const { grantId, sessionId } of grants)
      if (grantId === input.grantId) holders.add(fleet.directory.ownerOf(sessionId));
    if (holders.size === 0 && failures.length > 0) {
      throw new AssentError('node_unavailable', `No node that answered has such a grant. ${failures.join(' ')}`);
    }
    if (holders.size === 0) throw new AssentError('grant_not_found', 'No node has such a grant.', input);
    const nodes = fleet.nodes.all.filter(({ name }) => holders.has(name));
    await Promise.all(nodes.map((node) => forward(fleet, node, 'revokeGrant', caller, input, PATIENCE_MS)));
  },

  async deepHealth({ fleet }, caller) {
    const { answers, failures } = await askAll(fleet, 'deepHealth', caller);
    const reports = answers.map(([, report]) => report);
    const sum = (of: (report: Health) => number): number => reports.reduce((total, report) => total + of(report), 0);
    const total = (key: keyof Health['totals']): number => sum(({ totals }) => totals[key]);
    return {
      status: failures.length === 0 && reports.every(({ status }) => status === 'ok') ? 'ok' : 'degraded',
      channelAlive: reports.some(({ channelAlive }) => channelAlive),
      sessions: sum(({ sessions }) => sessions),
      connectedClients: sum(({ connectedClients }) => connectedClients),
      streams: fleet.connections.count,
      activePrompts: sum(({ activePrompts }) => activePrompts),
      pendingPermissions: fleet.inbox.state.requests.size,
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

  /** This hub's and every node's, each from its own file. A node that is down reads its file when it starts. */
  async reloadSettings({ fleet, reloadSettings }, caller) {
    reloadSettings();
    const down = fleet.nodes.all.filter(({ up }) => !up).map(({ name }) => `${name}: It is down, and did not reload.`);
    const { answers, failures } = await askAll(fleet, 'reloadSettings', caller, fleet.nodes.up);
    if (failures.length > 0)
      throw new AssentError('invalid_settings', `Not every node reloaded. ${failures.join(' ')}`);
    return {
      policy: Object.fromEntries(answers.map(([node, { policy }]) => [node, policy])),
      warnings: [...answers.flatMap(([node, { warnings }]) => warnings.map((text) => `${node}: ${text}`)), ...down],
    };
  },
} satisfies Partial<Handlers<HubContext>>;
