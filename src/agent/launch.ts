import which from 'which';
import { AssentError } from '../protocol/errors.ts';
import { PRESET_NAMES, PRESETS, type Preset } from './presets.ts';

export interface AgentChoice {
  command: readonly string[];
  preset: Preset | undefined;
}

const ALL_PRESETS = Object.values(PRESETS);

/** Picks the agent by its preset's name, by its command, by both, or else as the only one installed. */
export function chooseAgent(wanted: {
  name?: string | undefined;
  command?: readonly string[] | undefined;
}): AgentChoice {
  const named = wanted.name === undefined ? undefined : presetNamed(wanted.name);
  if (wanted.command?.length) return { command: wanted.command, preset: named ?? presetRunBy(wanted.command) };
  const preset = named ?? onlyInstalledPreset();
  return { command: preset.command, preset };
}

function presetNamed(name: string): Preset {
  const preset = ALL_PRESETS.find((candidate) => candidate.name === name);
  if (preset) return preset;
  const choices = `Use --agent ${PRESET_NAMES.join('|')}, or give any ACP command after --.`;
  throw new AssentError('agent_not_chosen', `There is no agent preset named "${name}". ${choices}`);
}

function onlyInstalledPreset(): Preset {
  const installed = ALL_PRESETS.filter(({ command }) => which.sync(command[0], { nothrow: true }));
  if (installed.length === 1 && installed[0]) return installed[0];
  const lines =
    installed.length === 0
      ? [
          'No agent is installed. Install one:',
          ...ALL_PRESETS.map(({ name, install }) => `  ${name.padEnd(9)} ${install}`),
        ]
      : ['Several agents are installed. Choose one:', ...installed.map(({ name }) => `  --agent ${name}`)];
  throw new AssentError('agent_not_chosen', [...lines, 'Or give any ACP command after --.'].join('\n'));
}

/**
 * A wrapper's own arguments may name an agent too (`sudo -u qwen`), so a word counts only when the arguments that start
 * the agent's ACP mode follow it, and the last such word wins.
 */
function presetRunBy(command: readonly string[]): Preset | undefined {
  return command
    .map((word, index) =>
      ALL_PRESETS.find((preset) => names(word, preset) && startsAcp(command.slice(index + 1), preset)),
    )
    .findLast(Boolean);
}

function names(word: string, { command: [program], npmPackage }: Preset): boolean {
  const path = `/${word.replaceAll('\\', '/')}`.replace(/(?<!\/)@[^/]*$/, '');
  const withoutExtension = path.replace(/\.(exe|cmd|[cm]?js)$/i, '');
  return withoutExtension.endsWith(`/${program}`) || path === `/${npmPackage}` || path.includes(`/${npmPackage}/`);
}

function startsAcp(args: readonly string[], { command: [, ...acpArgs] }: Preset): boolean {
  const given = args.map((arg) => arg.replace(/^--experimental-/, '--'));
  return acpArgs.every((arg) => given.includes(arg));
}

/** The index of the word that names a known agent, or -1. */
export const indexOfAgent = (command: readonly string[]): number =>
  command.findLastIndex((word) => ALL_PRESETS.some((preset) => names(word, preset)));
