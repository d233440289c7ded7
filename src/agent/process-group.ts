import { type ChildProcess, type ChildProcessWithoutNullStreams, type SpawnOptions, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { AssentError } from '../protocol/errors.ts';

const STOP_STEP_MS = 1000;
/** Output is read this long after the exit; only a descendant that left the group can hold the pipes longer. */
const DRAIN_MS = 500;
const SWEEP_MS = 2000;
const SWEEP_POLL_MS = 20;
const HAS_GROUPS = process.platform !== 'win32';

/**
 * Waits for its stdin to close, which happens however the daemon dies, then ends the group. Unlike a list of pids on
 * disk it needs no restart to act, and cannot hit a stranger that was given the same pid days later.
 */
const WATCHDOG = 'read _; kill -TERM -$0 && sleep 1 && kill -KILL -$0';

export interface Exit {
  exitCode: number | null;
  signal: NodeJS.Signals | null;
  /** Set if the program could not be started. */
  spawnError?: NodeJS.ErrnoException;
}

/**
 * A child process and what it starts in its process group. None of them outlives the child, or the daemon. A descendant
 * that makes a group of its own, as opencode's commands do, is out of reach: only the child can end it.
 */
export class ProcessGroup {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves once the child is gone and its output has been read. */
  readonly exited: Promise<Exit>;
  #ended = false;
  #swept: Promise<void> | undefined;

  constructor(program: string, args: readonly string[], options: Pick<SpawnOptions, 'cwd' | 'env' | 'shell'>) {
    const child = spawn(program, args, { ...options, detached: HAS_GROUPS, windowsHide: true });
    this.child = child;
    // Out of file descriptors, Node makes no pipes and then emits an error, which would end the daemon if unheard.
    child.on('error', () => {});
    if (!child.stdin) throw new AssentError('limit_exceeded', 'The daemon has too many files open to start a process.');
    // A write to a dead child fails, and its exit already reports that.
    child.stdin.on('error', () => {});
    const watchdog = HAS_GROUPS && child.pid !== undefined ? startWatchdog(child.pid) : undefined;

    this.exited = new Promise((resolve) => {
      child.once('error', (spawnError) => resolve({ exitCode: null, signal: null, spawnError }));
      child.once('close', (exitCode, signal) => resolve({ exitCode, signal }));
    });
    child.once('exit', () => {
      this.#swept = this.#sweep().then(() => void watchdog?.kill('SIGKILL'));
      setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), DRAIN_MS).unref();
    });
  }

  /** Whether the child ended by a signal or with an error. What it started may still be writing to its pipes. */
  get died(): boolean {
    return Boolean(this.child.signalCode ?? this.child.exitCode);
  }

  /** Returns whether anyone was there to get the signal. */
  kill(signal: NodeJS.Signals | 0 = 'SIGKILL'): boolean {
    const { pid } = this.child;
    if (pid === undefined || this.#ended) return false;
    try {
      if (HAS_GROUPS) return process.kill(-pid, signal);
      spawn('taskkill', ['/pid', `${pid}`, '/t', '/f'], { stdio: 'ignore' }).on('error', () => {});
    } catch {
      // The group is already empty, or belongs to another user and ends when its stdin does.
    }
    return false;
  }

  /** Closes stdin, then sends SIGTERM, then SIGKILL. */
  async stop(): Promise<void> {
    this.child.stdin.end();
    const exitsSoon = (): Promise<unknown> => Promise.race([this.exited, sleep(STOP_STEP_MS, false, { ref: false })]);
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (!(await exitsSoon())) this.kill(signal);
    }
    await exitsSoon();
    await this.#swept;
  }

  /** Gives what the child left behind a moment first: some agents run commands in groups that only they can end. */
  async #sweep(): Promise<void> {
    const deadline = Date.now() + SWEEP_MS;
    for (let anyone = this.kill('SIGTERM'); anyone && Date.now() < deadline; anyone = this.kill(0))
      await sleep(SWEEP_POLL_MS);
    this.kill();
    this.#ended = true;
  }
}

function startWatchdog(groupId: number): ChildProcess {
  const options: SpawnOptions = {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: { PATH: process.env.PATH },
  };
  return spawn('/bin/sh', ['-c', WATCHDOG, `${groupId}`], options).on('error', () => {});
}
