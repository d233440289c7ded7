import type { Loophole } from '../agent/inspect.ts';
import { findLoopholes } from '../agent/loopholes.ts';
import { findProjectCommands } from '../agent/project-commands.ts';
import type { ContentBlock } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import type { PermissionOption } from '../protocol/permissions.ts';
import type { Core } from './core.ts';
import type { Caller } from './interface.ts';
import { checkCommands, checkLinks } from './prompt-checks.ts';

/** Closes the side routes: the ways in which a client could get an action past the policy without a vote. */
export class Guard {
  constructor(private readonly core: Core) {}

  /** Whether anyone who may prompt could be someone who may not approve alone. */
  get guarded(): boolean {
    const { permissionStrategy, approvers, selfApproval, rules } = this.core.settings.policy;
    return (
      permissionStrategy !== 'first-responder' ||
      approvers !== undefined ||
      !selfApproval ||
      rules.some((rule) => rule.then !== 'allow') ||
      this.core.people.hasAny('requester')
    );
  }

  /** The modes in which the agent asks or only plans, the asking one first. */
  get safeModes(): readonly string[] {
    const { preset } = this.core.options.agent;
    const asking = preset?.askingMode ?? 'default';
    const planning = preset?.planningModes ?? ['plan'];
    const modes = this.core.settings.agent.allowedModes ?? [asking, ...planning];
    // Sessions start in the first, and allowing a looser mode of a known agent must not make that the start.
    const loosens = preset !== undefined && modes.some((mode) => !planning.includes(mode));
    return loosens || modes.includes(asking) ? [...new Set([asking, ...modes])] : modes;
  }

  allowsMode(mode: string): boolean {
    return !this.guarded || this.safeModes.includes(mode);
  }

  checkMode(mode: string): void {
    if (this.allowsMode(mode)) return;
    const fix = `To allow it, set agent.allowedModes to ${JSON.stringify([...this.safeModes, mode])}.`;
    const message = `In mode "${mode}" the agent could act without asking. ${fix}`;
    throw new AssentError('mode_forbidden', message, { mode, allowed: this.safeModes });
  }

  checkConfigOption(configId: string): void {
    if (!this.guarded || this.core.settings.agent.allowedConfigOptions.includes(configId)) return;
    const message = `The option "${configId}" could switch asking off. To allow it, list it in agent.allowedConfigOptions.`;
    throw new AssentError('mode_forbidden', message, { configId });
  }

  checkPrompt(prompt: readonly ContentBlock[], announced: ReadonlySet<string>, cwd: string): void {
    if (!this.guarded) return;
    const { agent, workspace } = this.core.options;
    const allowed = this.core.settings.agent.allowedCommands.map((name) => name.replace(/^\//, ''));
    checkCommands(prompt, { allowed, announced, otherPrefix: agent.preset?.otherCommandPrefix });
    checkLinks(prompt, workspace, cwd);
  }

  /** The files through which the agent, working in `cwd`, could act without asking. */
  loopholes(cwd: string): Loophole[] {
    const { agent, workspace, env, privatePaths } = this.core.options;
    if (!agent.preset) return [];
    const place = { workspace, cwd, env, privatePaths };
    const commands = this.core.settings.agent.allowProjectCommands ? [] : findProjectCommands(agent.preset, place);
    const found = [...findLoopholes(agent.preset, place), ...commands];
    // Both searches report a file that neither can read.
    return [...new Map(found.map((loophole) => [`${loophole.file}\0${loophole.problem}`, loophole])).values()];
  }

  /** gemini and opencode run some of what a project names as they start, before any session is checked. */
  get allowsStart(): boolean {
    return !this.guarded || this.loopholes(this.core.options.workspace).length === 0;
  }

  /** Refuses to let the agent work where a file of its own would silence its requests. */
  checkFiles(cwd: string): void {
    const loopholes = this.guarded ? this.loopholes(cwd) : [];
    if (loopholes.length === 0) return;
    const findings = loopholes.map(({ file, problem }) => `${file}: ${problem}`).join('; ');
    const message = `The agent could act without asking. Remove the cause and try again. ${findings}`;
    throw new AssentError('asking_disabled', message, { files: [...new Set(loopholes.map(({ file }) => file))] });
  }

  /** "Always" switches modes, writes rules to disk or reaches other sessions. Grants take its place. */
  offered(options: PermissionOption[]): PermissionOption[] {
    const withhold = this.guarded && options.some(({ kind }) => kind === 'allow_once');
    return withhold ? options.filter(({ kind }) => kind !== 'allow_always') : options;
  }

  /** Why this caller's MCP servers must be left out, if they must. One on stdio is a command line. */
  mcpRefusal(caller: Caller): string | undefined {
    if (caller.principal.role === 'owner' && !this.guarded && this.core.shell.enabled) return undefined;
    return (
      'Your MCP servers were left out: they are passed on only for the owner of an unguarded daemon that was started ' +
      'with --enable-session-shell. Put them in the agent’s own settings instead.'
    );
  }
}
