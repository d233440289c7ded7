import { AssentError } from '../protocol/errors.ts';
import { PRESET_NAMES, PRESETS, type Preset } from './presets.ts';

export interface AgentChoice {
  command: readonly string[];
  preset: Preset | undefined;
}

export interface Launch {
  command: readonly string[];
  env: NodeJS.ProcessEnv;
  /** Sent as `_meta` of `session/new` and `session/load`. */
  sessionMeta: Record<string, unknown> | undefined;
}

export function chooseAgent(wanted: {
  name?: string | undefined;
  command?: readonly string[] | undefined;
}): AgentChoice {
  const preset = Object.values(PRESETS).find(({ name }) => name === wanted.name);
  const command = wanted.command?.length ? wanted.command : preset?.command;
  if (!command) throw new AssentError('agent_not_chosen', `Choose an agent with --agent ${PRESET_NAMES.join('|')}.`);
  return { command, preset };
}

export function prepareLaunch(choice: AgentChoice, place: { lockDir: string; env: NodeJS.ProcessEnv }): Launch {
  return { command: choice.command, env: place.env, sessionMeta: undefined };
}
