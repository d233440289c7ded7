// What a hub adds, on a cluster of three NATS servers. It needs `nats-server`.

import { inboxOf } from '../src/fleet/subjects.ts';
import { Cluster } from '../test/fleet/cluster.ts';
import { Pretender } from '../test/fleet/pretender.ts';
import { CLI } from '../test/support/paths.ts';
import { call } from './clients/http.ts';
import { overRest } from './clients/rest.ts';
import { ASSENT, Daemon } from './daemon.ts';
import { type Figures, median, msTaken, oneByOne, perSecond, times, until } from './numbers.ts';

const SIMULATED = Array.from({ length: 100 }, (_, index) => `node${index}`);
const REQUESTS_PER_NODE = 5;
const APPROVALS_PER_TURN = 50;

const got = async (hub: Daemon, path: string) => JSON.parse((await call(hub, `GET ${path}`)).text);

async function approvals(node: Daemon, hub: Daemon, turns: number): Promise<Figures> {
  const [direct, viaHub] = [await overRest(node), await overRest(hub)];
  await Promise.all([direct.approve(500), viaHub.approve(1000)]);
  const hubCpuBefore = hub.cpuMs;
  // The two take turns, so that a drift in the machine's speed hits both.
  const rounds = await oneByOne(turns, async () => ({
    direct: await direct.approve(APPROVALS_PER_TURN),
    viaHub: await viaHub.approve(APPROVALS_PER_TURN),
  }));
  const p50 = (way: 'direct' | 'viaHub'): number => median(rounds.flatMap((round) => round[way]));
  return {
    'ms per approval, p50, direct': p50('direct'),
    'ms per approval, p50, through a hub': p50('viaHub'),
    'ms that a hub adds, p50': p50('viaHub') - p50('direct'),
    'ms of a hub’s CPU per approval': (hub.cpuMs - hubCpuBefore) / (turns * APPROVALS_PER_TURN),
  };
}

async function streaming(node: Daemon, hub: Daemon, count: number): Promise<Figures> {
  const [direct, viaHub] = [await overRest(node), await overRest(hub)];
  await viaHub.stream(10_000);
  return {
    'events/s, direct': await perSecond(count, () => direct.stream(count)),
    'events/s, through a hub': await perSecond(count, () => viaHub.stream(count)),
  };
}

async function inbox(cluster: Cluster, hub: Daemon): Promise<Figures> {
  const connect = (name: string) => cluster.connectAs(name, { inboxPrefix: inboxOf(name) });
  const nodes = await Promise.all(SIMULATED.map(async (name) => new Pretender(await connect(name), name)));
  try {
    await Promise.all(nodes.map((node) => times(REQUESTS_PER_NODE, () => node.list())));
    const requests = nodes.length * REQUESTS_PER_NODE;
    await until('every request', async () => (await got(hub, '/permissions')).pending.length === requests);
    const ms = await oneByOne(21, () => msTaken(() => got(hub, '/permissions')));
    return { [`ms to load the inbox, ${nodes.length} nodes and ${requests} requests`]: median(ms) };
  } finally {
    await Promise.all(nodes.map(({ connection }) => connection.close()));
  }
}

export async function measure(scale: number): Promise<Record<string, number>> {
  const cluster = await Cluster.start(['alpha', ...SIMULATED]);
  const hub = new Daemon({
    name: 'hub',
    // Of the flags for a daemon, a hub takes only the port.
    args: (flags) => [CLI, 'hub', ...flags.slice(0, 2)],
    env: { ASSENT_NATS: cluster.urlFor('hub', cluster.ports.slice(0, 1)) },
  });
  // On another server than the hub, so that each message crosses the cluster.
  const node = new Daemon({
    name: 'node',
    args: (flags) => ASSENT.args([...flags, '--node', 'alpha']),
    env: { ASSENT_NATS: cluster.urlFor('alpha', cluster.ports.slice(1, 2)) },
  });
  try {
    await hub.start();
    await node.start();
    await until('the node to join', async () => (await got(hub, '/nodes')).nodes[0]?.up);
    return {
      ...(await approvals(node, hub, Math.ceil(20 * scale))),
      ...(await streaming(node, hub, Math.ceil(100_000 * scale))),
      ...(await inbox(cluster, hub)),
    };
  } finally {
    await Promise.all([hub.remove(), node.remove()]);
    await cluster.stop();
  }
}
