// An agent that does not get its locks starts without them and says nothing, so they must get through its wrapper.

import { realpathSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { AssentError } from '../protocol/errors.ts';

type Command = readonly string[];

interface Cargo {
  variables: readonly string[];
  /** Undefined if the locks have no files. */
  lockDir: string | undefined;
  /** The index of the word that names the agent, or -1. */
  agentAt: number;
}

const SWITCHES_USER = ['sudo', 'doas', 'runuser', 'setpriv', 'su'];
const OTHERS_MAY_ENTER = 0o001;

export function throughWrapper(command: Command, cargo: Cargo): Command {
  const wrapper = basename(command[0] ?? '');
  if (SWITCHES_USER.includes(wrapper) && cargo.lockDir) requireOpenToOthers(realpathSync(cargo.lockDir));
  if (wrapper === 'bwrap') return throughBwrap(command, cargo);
  if (wrapper !== 'sudo' || cargo.variables.length === 0) return command;
  // Told to keep variables, sudo does so or fails.
  return command.toSpliced(1, 0, `--preserve-env=${cargo.variables.join(',')}`);
}

function requireOpenToOthers(lockDir: string): void {
  for (let folder = lockDir; folder !== dirname(folder); folder = dirname(folder)) {
    if (statSync(folder).mode & OTHERS_MAY_ENTER) continue;
    const problem = `The agent is to run as another user, who cannot enter ${folder} to read the locks that make it ask.`;
    throw new AssentError('asking_disabled', `${problem} Give --lock-dir a folder of yours that everyone can read.`);
  }
}

function throughBwrap(command: Command, { variables, lockDir, agentAt }: Cargo): Command {
  if (command.includes('--clearenv') && variables.length > 0) {
    const problem = `bwrap's --clearenv would drop ${variables.join(', ')}, which make the agent ask.`;
    throw new AssentError('asking_disabled', `${problem} Use --unsetenv for what the agent must not see.`);
  }
  if (lockDir === undefined) return command;
  const endOfOptions = command.includes('--') ? command.indexOf('--') : agentAt;
  if (endOfOptions < 0) {
    throw new AssentError('invalid_settings', "Put -- between bwrap's options and the agent's command.");
  }
  // The mount comes last, so that none of the user's covers it.
  return command.toSpliced(endOfOptions, 0, '--ro-bind', lockDir, lockDir);
}
