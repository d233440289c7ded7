import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect, onTestFailed, onTestFinished } from 'vitest';
import { type AssentClient, type AuditEntry, createClient, type Input } from '../../src/sdk/index.ts';
import {
  type CliResult,
  type DaemonOptions,
  runCli,
  scratchHome,
  startDaemon,
  type TestDaemon,
} from '../support/daemon.ts';
import { CLI } from '../support/paths.ts';
import { Cluster } from './cluster.ts';

export const NODES = ['alpha', 'beta', 'gamma'];
export const HUB_TOKEN = 'hub-token-0123456789abcdef0123456789abcdef';
export const TWO_PEOPLE = { permissionStrategy: 'consensus', consensusQuorum: 2 };
/** For what has to wait until JetStream has a new leader. */
export const PATIENTLY = { timeout: 40_000, interval: 50 };

export class TestHub {
  url = '';
  output = '';
  readonly home = scratchHome();
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;

  constructor(nats: string, { port = 0, settings }: { port?: number; settings?: object } = {}) {
    const file = join(this.home, 'hub.json');
    writeFileSync(file, JSON.stringify(settings ?? {}));
    const env = { PATH: process.env.PATH, HOME: this.home, ASSENT_TOKEN: HUB_TOKEN, ASSENT_NATS: nats };
    this.#child = spawn(process.execPath, [CLI, 'hub', '--port', `${port}`, '--settings', file], { env });
    this.#exited = once(this.#child, 'close');
    onTestFinished(() => this.stop());
    onTestFailed(() => console.error(this.output));
    for (const pipe of [this.#child.stdout, this.#child.stderr]) {
      pipe?.on('data', (text) => {
        this.output += text;
      });
    }
  }

  async listening(): Promise<this> {
    const refused = this.#exited.then(() => Promise.reject(new Error(this.output)));
    const started = new Promise((resolve) =>
      this.#child.stdout?.on('data', () => this.output.includes('assent watch') && resolve(undefined)),
    );
    await Promise.race([started, refused]);
    this.url = /listening on (\S+)/.exec(this.output)?.[1] ?? '';
    return this;
  }

  api(token = HUB_TOKEN): AssentClient {
    return createClient({ url: this.url, token });
  }

  async addPerson(name: string, role: 'viewer' | 'requester' | 'approver' = 'approver'): Promise<string> {
    return (await this.api().addPerson({ name, role })).token;
  }

  cli(...args: string[]): Promise<CliResult> {
    return runCli(this.home, [...args, '--url', this.url], { ASSENT_TOKEN: HUB_TOKEN });
  }

  async sees(...names: string[]): Promise<void> {
    const up = async () => (await this.api().listNodes()).nodes.filter((node) => node.up).map(({ name }) => name);
    await expect.poll(up, PATIENTLY).toEqual(names);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.#child.kill(signal);
    await this.#exited;
  }
}

export async function wholeTrail(api: AssentClient, query: Input<'listAudit'> = {}): Promise<AuditEntry[]> {
  const entries: AuditEntry[] = [];
  for (let page = await api.listAudit(query); ; page = await api.listAudit({ ...query, cursor: page.nextCursor })) {
    entries.push(...page.entries);
    if (page.nextCursor === undefined) return entries;
  }
}

/**
 * One cluster for a test file, emptied before each test. Tests that restart servers need a `fresh` one each: after a
 * restart of NATS 2.9.10, a stream that was deleted and made again takes no more messages.
 */
export function useFleet({ fresh = false } = {}) {
  let cluster: Cluster;
  (fresh ? beforeEach : beforeAll)(async () => {
    cluster = await Cluster.start(NODES);
    return () => cluster.stop();
  });
  beforeEach(() => cluster.wipe());

  const startHub = (options?: ConstructorParameters<typeof TestHub>[1]): Promise<TestHub> =>
    new TestHub(cluster.urlFor('hub'), options).listening();
  async function startNode(name: string, options: DaemonOptions = {}): Promise<TestDaemon> {
    const node = await startDaemon({
      ...options,
      flags: ['--node', name, ...(options.flags ?? [])],
      env: { ASSENT_NATS: cluster.urlFor(name), ...options.env },
    });
    onTestFailed(() => console.error(node.output));
    return node;
  }

  async function startPair(options: DaemonOptions = {}) {
    const hub = await startHub();
    const node = await startNode('alpha', options);
    await hub.sees('alpha');
    return { hub, node };
  }

  /** Two hubs and three nodes. */
  async function startAll(options: DaemonOptions = {}) {
    const [east, west] = await Promise.all([startHub(), startHub()]);
    const [alpha, beta, gamma] = await Promise.all(NODES.map((name) => startNode(name, options)));
    await Promise.all([east.sees(...NODES), west.sees(...NODES)]);
    return { east, west, alpha, beta, gamma };
  }
  return { cluster: () => cluster, startHub, startNode, startPair, startAll };
}
