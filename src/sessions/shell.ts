import { AssentError } from '../protocol/errors.ts';
import { MAX_SHELL_COMMAND_BYTES, MAX_SHELLS_PER_SESSION, SHELL_TIMEOUT_MS } from '../protocol/limits.ts';
import type { Output, ParsedInput } from '../protocol/operations/index.ts';
import type { Core } from './core.ts';
import type { Caller } from './interface.ts';
import { requireRole } from './roles.ts';
import { ShellRun } from './shell-run.ts';

/** Commands that the owner runs directly. They never go through the mediator, so the gate is all that guards them. */
export class Shell {
  /** What aborts each running command, and the session that it runs in. */
  readonly #running = new Map<() => void, string>();

  constructor(private readonly core: Core) {}

  get enabled(): boolean {
    return this.core.options.enableShell && !this.core.authenticator.tokenless;
  }

  runningIn(sessionId: string): number {
    return [...this.#running.values()].filter((id) => id === sessionId).length;
  }

  /** The checks that come before the command is even looked at. */
  gate(caller: Caller): void {
    if (this.core.authenticator.tokenless) {
      throw new AssentError('token_required', 'The shell needs a daemon with a token. Start it without --no-auth.');
    }
    if (!this.enabled) {
      throw new AssentError(
        'session_shell_disabled',
        'The shell is off. Start the daemon with --enable-session-shell.',
      );
    }
    requireRole(caller, 'owner');
    if (caller.clientId === undefined) {
      throw new AssentError('client_id_required', 'The shell needs the id of a client attached to this session.');
    }
  }

  async run(caller: Caller, { sessionId, command }: ParsedInput<'runShell'>): Promise<Output<'runShell'>> {
    this.gate(caller);
    const session = this.core.registry.get(sessionId);
    const actor = session.clients.identify(caller);
    if (Buffer.byteLength(command) > MAX_SHELL_COMMAND_BYTES) {
      throw new AssentError('body_too_large', `A command may be ${MAX_SHELL_COMMAND_BYTES} bytes. Put it in a script.`);
    }
    if (this.runningIn(sessionId) >= MAX_SHELLS_PER_SESSION) {
      throw new AssentError(
        'limit_exceeded',
        `${MAX_SHELLS_PER_SESSION} commands are already running in this session.`,
      );
    }

    const abort = (): void => run.abort();
    const stopWatching = this.core.connections.add(caller.principal, abort);
    const run = new ShellRun(this.core, session, actor, command);
    const timer = setTimeout(abort, SHELL_TIMEOUT_MS);
    const hangUp = caller.hangUp?.();
    hangUp?.addEventListener('abort', abort);
    if (hangUp?.aborted) abort();
    this.#running.set(abort, sessionId);
    try {
      return await run.result();
    } finally {
      // Ends a command that could not be started, which clients would otherwise show as running for ever.
      abort();
      clearTimeout(timer);
      stopWatching();
      hangUp?.removeEventListener('abort', abort);
      this.#running.delete(abort);
    }
  }

  abortAll(sessionId: string): void {
    for (const [abort, id] of this.#running) if (id === sessionId) abort();
  }
}
