import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jetstreamManager } from '@nats-io/jetstream';
import { type ConnectionOptions, connect, type NatsConnection } from '@nats-io/transport-node';
import { passwordVariable } from '../../src/fleet/permissions.ts';
import { CLI } from '../support/paths.ts';

const READY_ATTEMPTS = 120;

export const passwordOf = (user: string): string => `secret-of-${user}`;

/** Below the range that the system hands out, so that no connection takes the port of a server that is down. */
async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  while (ports.size < count) {
    const port = randomInt(10_000, 32_000);
    const server = createServer().listen(port, '127.0.0.1');
    if (await once(server, 'listening').catch(() => false)) ports.add(port);
    await new Promise((resolve) => server.close(resolve));
  }
  return [...ports];
}

async function spawnServer(args: string[], cwd: string, variables = {}): Promise<ChildProcess> {
  // Debian installs the server outside a user's PATH.
  const env = { PATH: `${process.env.PATH}:/usr/sbin`, ...variables };
  const server = spawn('nats-server', args, { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  return new Promise((resolve, reject) => {
    server.on('error', reject).on('close', () => reject(new Error(log)));
    server.stderr.on('data', (text) => {
      log += text;
      if (log.includes('Server is ready')) resolve(server);
    });
  });
}

async function kill(server: ChildProcess | undefined): Promise<void> {
  if (server?.kill('SIGKILL')) await once(server, 'exit');
}

/** One server with no accounts. */
export async function startPlainServer() {
  const folder = mkdtempSync(join(tmpdir(), 'assent-nats-'));
  const [port] = await freePorts(1);
  const server = await spawnServer(['-js', '-a', '127.0.0.1', '-p', `${port}`, '-sd', folder], folder);
  const stop = () => kill(server).then(() => rmSync(folder, { recursive: true, force: true }));
  return { url: `nats://127.0.0.1:${port}`, stop };
}

/** Three real NATS servers on loopback, configured as docs/fleet.md says. */
export class Cluster {
  readonly #folder = mkdtempSync(join(tmpdir(), 'assent-nats-'));
  readonly #servers = new Map<number, ChildProcess>();
  readonly ports: number[];
  readonly #routePorts: number[];

  private constructor(
    private readonly nodes: string[],
    ports: number[],
  ) {
    this.ports = ports.slice(0, 3);
    this.#routePorts = ports.slice(3);
    const page = readFileSync(new URL('../../docs/fleet.md', import.meta.url), 'utf8');
    writeFileSync(join(this.#folder, 'nats.conf'), /```conf\n(.*?)```/s.exec(page)?.[1] ?? '');
    writeFileSync(join(this.#folder, 'accounts.conf'), execFileSync(process.execPath, [CLI, 'nats-config', ...nodes]));
  }

  static async start(nodes: string[]): Promise<Cluster> {
    const cluster = new Cluster(nodes, await freePorts(6));
    await cluster.startAll().catch((error) => cluster.stop().then(() => Promise.reject(error)));
    return cluster;
  }

  urlFor(user: string, ports = this.ports): string {
    return ports.map((port) => `nats://${user}:${passwordOf(user)}@127.0.0.1:${port}`).join(',');
  }

  connectAs(user: string, options: ConnectionOptions = {}): Promise<NatsConnection> {
    return connect({
      servers: this.ports.map((port) => `127.0.0.1:${port}`),
      user,
      pass: passwordOf(user),
      ...options,
    });
  }

  /** Starts the servers that are not running, and waits until JetStream can place a stream on all three. */
  async startAll(): Promise<void> {
    for (const index of [0, 1, 2].filter((candidate) => !this.#servers.has(candidate))) {
      this.#servers.set(index, await spawnServer(['-c', 'nats.conf'], this.#folder, this.#variablesOf(index)));
    }
    const name = `PROBE_${Date.now()}`;
    await this.#manage(async (manager) => {
      await manager.streams.add({ name, num_replicas: 3 });
      await manager.streams.delete(name);
    });
  }

  /** Forgets all that a fleet has stored. */
  wipe(): Promise<void> {
    return this.#manage(async (manager) => {
      await Promise.all((await manager.streams.names().next()).map((name) => manager.streams.delete(name)));
    });
  }

  /** The index of the server that leads a stream. */
  async leaderOf(stream: string): Promise<number> {
    return this.#manage(async (manager) => {
      const { cluster } = await manager.streams.info(stream);
      if (!cluster?.leader) throw new Error('no leader yet');
      return Number(cluster.leader.slice(1));
    });
  }

  async kill(index: number): Promise<void> {
    const server = this.#servers.get(index);
    this.#servers.delete(index);
    await kill(server);
  }

  async killAll(): Promise<void> {
    await Promise.all([0, 1, 2].map((index) => this.kill(index)));
  }

  async stop(): Promise<void> {
    await this.killAll();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #variablesOf(index: number): object {
    return {
      ...Object.fromEntries(['hub', ...this.nodes].map((user) => [passwordVariable(user), passwordOf(user)])),
      NAME: `n${index}`,
      STORE: `store${index}`,
      CLIENT_ADDRESS: `127.0.0.1:${this.ports[index]}`,
      ROUTE_ADDRESS: `127.0.0.1:${this.#routePorts[index]}`,
      ROUTE_PASSWORD: passwordOf('route'),
      ROUTES: `[${this.urlFor('route', this.#routePorts).replaceAll(',', ', ')}]`,
    };
  }

  async #manage<Result>(
    task: (manager: Awaited<ReturnType<typeof jetstreamManager>>) => Promise<Result>,
  ): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      let connection: NatsConnection | undefined;
      try {
        connection = await this.connectAs('hub');
        return await task(await jetstreamManager(connection, { timeout: 1000 }));
      } catch (error) {
        if (attempt === READY_ATTEMPTS) throw error;
        await sleep(100);
      } finally {
        await connection?.close();
      }
    }
  }
}
