// Runs a daemon as a black box on the scripted agent. Memory and CPU time are read from Linux's /proc.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { CLI, SCRIPTED_AGENT } from '../test/support/paths.ts';
import { call } from './clients/http.ts';
import { until } from './numbers.ts';

const STOP_GRACE_MS = 5000;
const MS_PER_CLOCK_TICK = 10;
const QWEN_OFFLINE = { privacy: { usageStatisticsEnabled: false }, general: { enableAutoUpdate: false } };

export interface Target {
  name: string;
  args(flags: string[]): string[];
  env?: NodeJS.ProcessEnv;
}

export const ASSENT: Target = {
  name: 'assent',
  args: (flags) => [CLI, 'serve', ...flags, '--', process.execPath, SCRIPTED_AGENT],
};

/** `folder` is the installed package @qwen-code/qwen-code. */
export function qwenIn(folder: string): Target {
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return {
    name: 'qwen serve',
    args: (flags) => [resolve(folder, bin.qwen), 'serve', ...flags, '--max-connections', '0'],
    env: { QWEN_CLI_ENTRY: SCRIPTED_AGENT },
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export class Daemon {
  readonly token = 'bench-token-0123456789abcdef0123456789abcdef';
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), 'assent-bench-')));
  readonly workspace = join(this.home, 'workspace');
  readonly env = { PATH: process.env.PATH, HOME: this.home, QWEN_SERVER_TOKEN: this.token };
  port = 0;
  spawnedAt = 0;
  #child: ChildProcess | undefined;
  #stopping = new AbortController();

  constructor(private readonly target: Target) {
    for (const folder of [this.workspace, join(this.home, '.qwen')]) mkdirSync(folder);
    writeFileSync(join(this.home, '.qwen/settings.json'), JSON.stringify(QWEN_OFFLINE));
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Aborts when the daemon is stopped, for clients that would otherwise outlive it. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  get residentMb(): number {
    return this.#megabytes('VmRSS');
  }

  get peakMb(): number {
    return this.#megabytes('VmHWM');
  }

  get cpuMs(): number {
    const [user, system] = this.#proc('stat').split(') ')[1]?.split(' ').slice(11) ?? [];
    return (Number(user) + Number(system)) * MS_PER_CLOCK_TICK;
  }

  /** Stops it first if it is running. Its state stays. */
  async start(): Promise<void> {
    await this.#stop();
    this.#stopping = new AbortController();
    this.port = await freePort();
    const logFile = join(this.home, 'daemon.log');
    const log = openSync(logFile, 'w');
    const args = this.target.args(['--port', `${this.port}`, '--workspace', this.workspace]);
    const env = { ...this.env, ...this.target.env };
    this.spawnedAt = performance.now();
    const child = spawn(process.execPath, args, { cwd: this.workspace, env, stdio: ['ignore', log, log] });
    this.#child = child;
    closeSync(log);
    await until('the daemon to listen', () => {
      if (child.exitCode !== null) throw new Error(`The daemon exited: ${readFileSync(logFile, 'utf8')}`);
      return call(this, 'GET /health').catch(() => false);
    });
  }

  async remove(): Promise<void> {
    await this.#stop();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  async #stop(): Promise<void> {
    const child = this.#child;
    this.#stopping.abort();
    if (!child?.kill('SIGTERM')) return;
    const force = setTimeout(() => child.kill('SIGKILL'), STOP_GRACE_MS);
    await once(child, 'exit');
    clearTimeout(force);
  }

  #megabytes(field: string): number {
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(this.#proc('status'))?.[1]) / 1024;
  }

  #proc(file: string): string {
    return readFileSync(`/proc/${this.#child?.pid}/${file}`, 'utf8');
  }
}
