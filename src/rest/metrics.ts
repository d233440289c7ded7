import type { Registry } from 'prom-client';
import type { Output } from '../protocol/operations/index.ts';
import type { Sessions } from '../sessions/interface.ts';
import type { HttpServer } from './server.ts';

type Health = Output<'deepHealth'>;

/** A name that ends in `_total` is a counter, and any other a gauge. A record holds one value for each outcome. */
type Metric = [help: string, read: (health: Health) => number | Record<string, number>];

const METRICS: Record<string, Metric> = {
  store_up: ['Whether the store can be written.', ({ storeError }) => Number(storeError === undefined)],
  store_bytes: ['Size of the store on disk.', (health) => health.storeBytes],
  agent_up: ['Whether an agent process is running.', (health) => Number(health.channelAlive)],
  sessions: ['Sessions in memory.', (health) => health.sessions],
  clients: ['Attached clients.', (health) => health.connectedClients],
  streams: ['Open streams and connections.', (health) => health.streams],
  running_prompts: ['Turns under way.', (health) => health.activePrompts],
  pending_requests: ['Requests that wait for a decision.', (health) => health.pendingPermissions],
  oldest_pending_request_seconds: ['How long the oldest has waited.', (health) => health.oldestPendingMs / 1000],
  decisions_total: [
    'Requests decided.',
    ({ totals: { allowed, rejected, cancelled } }) => ({ allowed, rejected, cancelled }),
  ],
  votes_total: ['Votes accepted.', ({ totals }) => totals.votes],
  refusals_total: ['Votes and calls refused by a policy, a role or a guard.', ({ totals }) => totals.refusals],
  unasked_total: ['Edits and commands that the agent ran without asking.', ({ totals }) => totals.unasked],
  agent_starts_total: ['Agent processes started.', ({ totals }) => totals.agentStarts],
  agent_crashes_total: ['Agent processes that died or broke the protocol.', ({ totals }) => totals.agentCrashes],
};

/** A daemon that nobody scrapes pays nothing for this library or its probes. */
const loadLibrary = async (): Promise<typeof import('prom-client')> => (await import('prom-client')).default;

async function watchProcess(): Promise<Registry> {
  const { Registry, collectDefaultMetrics } = await loadLibrary();
  const register = new Registry();
  collectDefaultMetrics({ register });
  return register;
}

async function registryOf(health: Health, ofProcess: Registry): Promise<Registry> {
  const { Registry, Counter, Gauge } = await loadLibrary();
  const registry = Registry.merge([ofProcess]);
  for (const [name, [help, read]] of Object.entries(METRICS)) {
    const value = read(health);
    const options = { name: `assent_${name}`, help, registers: [registry], labelNames: ['outcome'] };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    if (typeof value === 'number') metric.inc(value);
    else for (const [outcome, count] of Object.entries(value)) metric.inc({ outcome }, count);
  }
  return registry;
}

/** Serves the deep health check in Prometheus's text format. */
export function addMetrics(server: HttpServer, sessions: Sessions): void {
  let ofProcess: Promise<Registry> | undefined;
  server.route('GET /metrics', async ({ request, response }) => {
    const health = await sessions.call('deepHealth', server.gate.callerOf(request), {});
    ofProcess ??= watchProcess();
    const registry = await registryOf(health, await ofProcess);
    const text = await registry.metrics();
    response.writeHead(200, { 'content-type': registry.contentType, 'cache-control': 'no-store' }).end(text);
  });
}
