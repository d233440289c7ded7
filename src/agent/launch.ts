import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import which from 'which';
import { AssentError } from '../protocol/errors.ts';
import {
  type JsonObject,
  LOCK_DIR,
  type PlatformPaths,
  PRESET_NAMES,
  PRESETS,
  type Preset,
  type SystemSettings,
} from './presets.ts';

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

/** Applies the preset's locks. Lock files are written anew each time, which undoes any change made to them. */
export function prepareLaunch(choice: AgentChoice, place: { lockDir: string; env: NodeJS.ProcessEnv }): Launch {
  const {
    files = {},
    args = [],
    env,
    jsonEnv = {},
    passwordEnv,
    systemSettings,
    sessionMeta,
  } = choice.preset?.locks ?? {};
  const withLockDir = (text: string) => text.replace(LOCK_DIR, () => place.lockDir);
  for (const [name, text] of Object.entries(files)) writeLockFile(join(place.lockDir, name), text);

  const lockEnv = { ...env, ...(systemSettings && overrideSystemSettings(systemSettings, place)) };
  if (passwordEnv) lockEnv[passwordEnv] = randomBytes(32).toString('base64url');
  for (const [name, locked] of Object.entries(jsonEnv)) {
    const merged = merge(parseSettings(place.env[name] ?? '', name), locked);
    lockEnv[name] = JSON.stringify(merged, (_key, value) => (typeof value === 'string' ? withLockDir(value) : value));
  }
  const command = keepThroughSudo(choice.command, Object.keys(lockEnv));
  const hasLockFiles = systemSettings !== undefined || Object.keys(files).length > 0;
  return {
    command: [...(hasLockFiles ? showThroughBwrap(command, place.lockDir) : command), ...args.map(withLockDir)],
    env: { ...place.env, ...lockEnv },
    sessionMeta,
  };
}

/** sudo would silently drop the locks with the rest of the environment. Told to keep them, it does so or fails. */
function keepThroughSudo(command: readonly string[], variables: readonly string[]): readonly string[] {
  const [program = '', ...args] = command;
  if (!/(^|\/)sudo$/.test(program) || variables.length === 0) return command;
  return [program, `--preserve-env=${variables.join(',')}`, ...args];
}

/** An agent ignores a lock file that it cannot see. The mount comes last, so that none of the user's covers it. */
function showThroughBwrap(command: readonly string[], lockDir: string): readonly string[] {
  if (!/(^|\/)bwrap$/.test(command[0] ?? '')) return command;
  const endOfOptions = command.includes('--')
    ? command.indexOf('--')
    : command.findLastIndex((word) => ALL_PRESETS.some((preset) => names(word, preset)));
  if (endOfOptions < 0) throw new Error("Put -- between bwrap's options and the agent's command.");
  return command.toSpliced(endOfOptions, 0, '--ro-bind', lockDir, lockDir);
}

function overrideSystemSettings(
  { settings, pathEnv, defaultsPathEnv, folders }: SystemSettings,
  { lockDir, env }: { lockDir: string; env: NodeJS.ProcessEnv },
): Record<string, string> {
  const original = env[pathEnv] || join(onThisPlatform(folders), 'settings.json');
  const machineSettings = existsSync(original) ? parseSettings(readFileSync(original, 'utf8'), original) : {};
  const copy = join(lockDir, 'system-settings.json');
  writeLockFile(copy, JSON.stringify(merge(machineSettings, settings), null, 2));
  return {
    [pathEnv]: copy,
    [defaultsPathEnv]: env[defaultsPathEnv] || join(dirname(original), 'system-defaults.json'),
  };
}

/** Renaming replaces a link or a read-only file in the lock's place, and a running agent never reads half a file. */
function writeLockFile(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${randomBytes(6).toString('hex')}`;
  writeFileSync(draft, text);
  renameSync(draft, path);
}

/** Objects merge, lists join, and otherwise `over` wins. */
function merge(base: unknown, over: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(over)) return [...new Set([...base, ...over])];
  if (!isObject(base) || !isObject(over)) return over;
  const untouched = Object.entries(base).filter(([key]) => !(key in over));
  const overridden = Object.entries(over).map(([key, value]) => [key, merge(base[key], value)]);
  return Object.fromEntries([...untouched, ...overridden]);
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const onThisPlatform = (paths: PlatformPaths): string => paths[process.platform] ?? paths.linux;

/** Reads an agent's settings, which may be empty and may have a byte order mark, comments and trailing commas. */
export function parseSettings(text: string, source: string): JsonObject {
  const errors: ParseError[] = [];
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const settings: unknown = parse(text.replace(/^\uFEFF/, ''), errors, options) ?? {};
  if (errors.length > 0 || !isObject(settings)) throw new Error(`${source} does not hold a valid JSON object`);
  return settings;
}
