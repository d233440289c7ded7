import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type AssentClient, createClient } from '../../src/sdk/index.ts';
import { CLI, SCRIPTED_AGENT } from './paths.ts';
import type { Quirks } from './steps.ts';

export const TOKEN = 'test-token-0123456789abcdef0123456789abcdef';

export interface DaemonOptions {
  /** Written to the settings file, unless it is a string, which is the file's text. */
  settings?: object | string;
  /** Short for `settings: { policy }`. */
  policy?: object;
  flags?: string[];
  quirks?: Quirks;
  /** In place of the scripted agent. */
  agent?: string[];
  /** Null gives none. */
  token?: string | null;
  env?: NodeJS.ProcessEnv;
  /** That of an earlier daemon, or one that the test has prepared. */
  home?: string;
  port?: number;
  /** A command to run the daemon under. */
  wrapper?: string[];
}

export interface CliResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** A scratch HOME that holds a `workspace`, and is removed when the test ends. */
export function scratchHome(): string {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'assent-test-')));
  mkdirSync(join(home, 'workspace'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  return home;
}

/** Runs the built command in a home's workspace, with a clean environment. */
export function runCli(home: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<CliResult> {
  const options = {
    cwd: join(home, 'workspace'),
    env: { PATH: process.env.PATH, HOME: home, ...env },
    maxBuffer: 2 ** 28,
  };
  return new Promise((resolve) => {
    execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr }),
    ).stdin?.end();
  });
}

/** The built daemon as a process of its own, with its state and settings in their default places under `home`. */
export class TestDaemon {
  url = '';
  /** All that it has written to stdout and stderr. */
  output = '';
  readonly workspace: string;
  readonly settingsFile: string;
  readonly token: string | undefined;
  readonly child: ChildProcess;
  readonly exited: Promise<unknown>;

  constructor(
    readonly home: string,
    private readonly options: DaemonOptions,
  ) {
    const { policy, settings = { policy }, flags = [], quirks = {}, token = TOKEN, port = 0, wrapper = [] } = options;
    this.workspace = join(home, 'workspace');
    this.settingsFile = join(home, '.config/assent/settings.json');
    this.token = token ?? undefined;
    mkdirSync(join(home, '.config/assent'), { recursive: true });
    this.writeSettings(settings);
    const agent = options.agent ?? [process.execPath, SCRIPTED_AGENT, JSON.stringify(quirks)];
    const [program = '', ...args] = [
      ...wrapper,
      process.execPath,
      CLI,
      'serve',
      '--port',
      `${port}`,
      ...flags,
      '--',
      ...agent,
    ];
    const env = { PATH: process.env.PATH, HOME: home, ASSENT_TOKEN: this.token, ...options.env };
    this.child = spawn(program, args, { cwd: this.workspace, env, stdio: ['ignore', 'pipe', 'pipe'] });
    this.exited = once(this.child, 'close');
    for (const pipe of [this.child.stdout, this.child.stderr]) {
      pipe?.setEncoding('utf8').on('data', (text) => {
        this.output += text;
      });
    }
  }

  get port(): number {
    return Number(new URL(this.url).port);
  }

  get stateDir(): string {
    return /^ {2}State +(.*)$/m.exec(this.output)?.[1] ?? '';
  }

  /** Rejects with the daemon's output if it refuses to start. */
  async listening(): Promise<this> {
    const started = new Promise<void>((resolve) =>
      this.child.stdout?.on('data', () => /^ {2}Token /m.test(this.output) && resolve()),
    );
    await Promise.race([started, this.exited.then(() => Promise.reject(new Error(this.output)))]);
    this.url = /listening on (\S+)/.exec(this.output)?.[1] ?? '';
    return this;
  }

  writeSettings(settings: object | string): void {
    writeFileSync(this.settingsFile, typeof settings === 'string' ? settings : JSON.stringify(settings));
  }

  /** The SDK, as the owner unless another token is given. */
  api(token = this.token): AssentClient {
    return createClient({ url: this.url, token });
  }

  /** Adds a person and returns their token. */
  async addPerson(name: string, role: 'viewer' | 'requester' | 'approver' = 'approver'): Promise<string> {
    return (await this.api().addPerson({ name, role })).token;
  }

  cli(args: string[], env?: NodeJS.ProcessEnv): Promise<CliResult> {
    return runCli(this.home, args, { ASSENT_TOKEN: this.token, ...env });
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.child.kill(signal);
    await this.exited;
  }

  /** Stops it, and starts another on the same state and port. */
  async restart(signal: NodeJS.Signals = 'SIGKILL', changes: DaemonOptions = {}): Promise<TestDaemon> {
    await this.stop(signal);
    return startDaemon({ ...this.options, home: this.home, port: this.port, ...changes });
  }
}

/** Starts a daemon that is stopped when the test ends. */
export function startDaemon(options: DaemonOptions = {}): Promise<TestDaemon> {
  const daemon = new TestDaemon(options.home ?? scratchHome(), options);
  onTestFinished(() => daemon.stop());
  return daemon.listening();
}
