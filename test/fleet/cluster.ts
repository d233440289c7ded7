import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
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

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as { port: number }).port);
  await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
  return ports;
}

/** Three real NATS servers on loopback, with the accounts that `assent nats-config` prints. */
export class Cluster {
  readonly #folder = mkdtempSync(join(tmpdir(), 'assent-nats-'));
  readonly #servers = new Map<number, ChildProcess>();
  ports: number[] = [];

  static async start(nodes: string[]): Promise<Cluster> {
    const cluster = new Cluster();
    const ports = await freePorts(6);
    cluster.ports = ports.slice(0, 3);
    const routes = ports.slice(3).map((port) => `nats://127.0.0.1:${port}`);
    const passwords = ['hub', ...nodes].map((user) => `${passwordVariable(user)}: "${passwordOf(user)}"`);
    const accounts = execFileSync(process.execPath, [CLI, 'nats-config', ...nodes], { encoding: 'utf8' });
    for (const index of [0, 1, 2]) {
      const own = `
        server_name: n${index}
        listen: "127.0.0.1:${ports[index]}"
        jetstream: { store_dir: "${join(cluster.#folder, `${index}`)}" }
        cluster: { name: assent, listen: "127.0.0.1:${ports[index + 3]}", routes: ${JSON.stringify(routes)} }`;
      writeFileSync(join(cluster.#folder, `${index}.conf`), [own, ...passwords, accounts].join('\n'));
    }
    await cluster.startAll();
    return cluster;
  }

  /** Lists the servers from `first` on. */
  urlFor(user: string, first = 0): string {
    const ports = [...this.ports.slice(first), ...this.ports.slice(0, first)];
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
      // Debian installs the server outside a user's PATH.
      const env = { PATH: `${process.env.PATH}:/usr/sbin` };
      const server = spawn('nats-server', ['-c', join(this.#folder, `${index}.conf`)], { stdio: 'ignore', env });
      await once(server, 'spawn');
      this.#servers.set(index, server);
    }
    await this.#manage(async (manager) => {
      await manager.streams.add({ name: 'PROBE', num_replicas: 3 });
      await manager.streams.delete('PROBE');
    });
  }

  /** Forgets all that a fleet has stored. */
  wipe(): Promise<void> {
    return this.#manage(async (manager) => {
      for (const name of await manager.streams.names().next()) await manager.streams.delete(name);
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
    if (server?.kill('SIGKILL')) await once(server, 'exit');
  }

  async killAll(): Promise<void> {
    await Promise.all([0, 1, 2].map((index) => this.kill(index)));
  }

  async stop(): Promise<void> {
    await this.killAll();
    rmSync(this.#folder, { recursive: true, force: true });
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
