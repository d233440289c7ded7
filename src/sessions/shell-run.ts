import { randomUUID } from 'node:crypto';
import { type Exit, ProcessGroup } from '../agent/process-group.ts';
import { StreamMask } from '../identity/mask.ts';
import type { Actor } from '../protocol/audit.ts';
import { MAX_SHELL_OUTPUT_BYTES } from '../protocol/limits.ts';
import type { Output } from '../protocol/operations/index.ts';
import { originOf } from './clients.ts';
import type { Core } from './core.ts';
import type { Session } from './session.ts';

const CUT_MARK = `\n[output cut at ${MAX_SHELL_OUTPUT_BYTES} bytes]\n`;
const KILLED: Exit = { exitCode: null, signal: 'SIGKILL' };

const IS_POSIX = process.platform !== 'win32';

/**
 * The command waits for a line on stdin, which is sent once its group is watched: a daemon killed before that would
 * leave it running. One pipe for both streams keeps their lines in the order in which they were written.
 */
const prepared = (command: string): string => (IS_POSIX ? `read _ || exit; exec 2>&1; ${command}` : command);

/** One command, from its audit entry to its result. */
export class ShellRun {
  readonly #shellId = randomUUID();
  readonly #mask: StreamMask;
  readonly #result = { exitCode: null as number | null, output: '', aborted: false, truncated: false };
  #room = MAX_SHELL_OUTPUT_BYTES;
  #group: ProcessGroup | undefined;
  #over = false;

  constructor(
    private readonly core: Core,
    private readonly session: Session,
    private readonly actor: Actor,
    private readonly command: string,
  ) {
    this.#mask = new StreamMask(core.options.mask);
    const about = { sessionId: session.id, shellId: this.#shellId, command, cwd: session.record.cwd };
    core.store.audit.append({ type: 'shell', ...actor, ...about });
    core.store.openWork.put({ kind: 'shell', id: this.#shellId, sessionId: session.id, origin: originOf(actor) });
    session.log.append({ type: 'user_shell_command', data: about }, originOf(actor));
  }

  async result(): Promise<Output<'runShell'>> {
    await this.core.store.journal.settled();
    if (this.#over) return this.#result;
    const options = { cwd: this.session.record.cwd, env: this.core.options.env, shell: true };
    this.#group = new ProcessGroup(prepared(this.command), [], options);
    const { stdin, stdout, stderr } = this.#group.child;
    stdin.end(IS_POSIX ? '\n' : '');
    for (const pipe of [stdout, stderr])
      pipe.setEncoding('utf8').on('data', (text) => this.#print(this.#mask.push(text)));
    const exit = await this.#group.exited;
    if (exit.spawnError) this.#print(`The shell could not start in ${options.cwd}: ${exit.spawnError.code}\n`);
    this.#finish(exit);
    return this.#result;
  }

  /** Reports the end at once, since a closing session takes no more events afterwards. */
  abort(): void {
    if (this.#over) return;
    this.#result.aborted = true;
    this.#group?.kill();
    this.#finish(KILLED);
  }

  #print(text: string): void {
    if (this.#over || this.#result.truncated || text === '') return;
    const bytes = Buffer.from(text);
    this.#result.truncated = bytes.length > this.#room;
    const output = this.#result.truncated ? bytes.toString('utf8', 0, this.#room) + CUT_MARK : text;
    this.#room -= bytes.length;
    this.#result.output += output;
    const update = { sessionUpdate: 'shell_output', shellId: this.#shellId, output, _meta: { source: 'user-shell' } };
    const data = { sessionId: this.session.id, update };
    this.session.log.append({ type: 'session_update', data }, originOf(this.actor), 'soon');
  }

  #finish({ exitCode, signal }: Exit): void {
    if (this.#over) return;
    this.#print(this.#mask.flush());
    this.#over = true;
    this.#result.exitCode = exitCode;
    const data = {
      sessionId: this.session.id,
      shellId: this.#shellId,
      exitCode,
      signal,
      aborted: this.#result.aborted,
    };
    this.core.store.audit.append({ type: 'shell_result', ...this.actor, ...data });
    this.core.store.openWork.end(this.#shellId);
    this.session.log.append({ type: 'user_shell_result', data }, originOf(this.actor));
  }
}
