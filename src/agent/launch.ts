import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import which from 'which';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import {
  LOCK_DIR,
  type Locks,
  type PlatformPaths,
  PRESET_NAMES,
  PRESETS,
  PRIVATE_PATH,
  type Preset,
  type SystemSettings,
} from './presets.ts';
import { throughWrapper } from './wrappers.ts';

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

export interface LaunchPlace {
  lockDir: string;
  env: NodeJS.ProcessEnv;
  /** Files and folders that hold the daemon's secrets, which the agent must not read unasked. */
  privatePaths?: readonly string[] | undefined;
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
export function prepareLaunch(choice: AgentChoice, place: LaunchPlace): Launch {
  const {
    files = {},
    args = [],
    env,
    jsonEnv = {},
    passwordEnv,
    systemSettings,
    sessionMeta,
  } = fillIn(choice.preset?.locks ?? {}, place) as Locks;
  for (const [name, text] of Object.entries(files)) writeLockFile(join(place.lockDir, name), text);

  const lockEnv = { ...env, ...(systemSettings && overrideSystemSettings(systemSettings, place)) };
  if (passwordEnv) lockEnv[passwordEnv] = randomBytes(32).toString('base64url');
  for (const [name, locked] of Object.entries(jsonEnv)) {
    const merged = merge(
      readUsersSettings(name, () => place.env[name] ?? ''),
      locked,
    );
    lockEnv[name] = JSON.stringify(merged);
  }
  const hasLockFiles = systemSettings !== undefined || Object.keys(files).length > 0;
  const command = throughWrapper(choice.command, {
    variables: Object.keys(lockEnv),
    lockDir: hasLockFiles ? place.lockDir : undefined,
    agentAt: choice.command.findLastIndex((word) => ALL_PRESETS.some((preset) => names(word, preset))),
  });
  return {
    command: [...command, ...args],
    env: { ...place.env, ...lockEnv },
    sessionMeta,
  };
}

/** Replaces the placeholders, at any depth. */
function fillIn(value: unknown, place: LaunchPlace): unknown {
  const { lockDir, privatePaths = [] } = place;
  const repeated = <Item>(item: Item): (Item | string)[] =>
    typeof item === 'string' && item.includes(PRIVATE_PATH)
      ? privatePaths.map((path) => item.replace(PRIVATE_PATH, () => path))
      : [item];
  if (typeof value === 'string') return value.replace(LOCK_DIR, () => lockDir);
  if (Array.isArray(value)) return value.flatMap(repeated).map((item) => fillIn(item, place));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, inner]) => repeated(key).map((name) => [name, fillIn(inner, place)])),
  );
}

function overrideSystemSettings(
  { settings, pathEnv, defaultsPathEnv, folders }: SystemSettings,
  { lockDir, env }: LaunchPlace,
): Record<string, string> {
  const original = env[pathEnv] || join(onThisPlatform(folders), 'settings.json');
  const machineSettings = readUsersSettings(original, () =>
    existsSync(original) ? readFileSync(original, 'utf8') : '',
  );
  const copy = join(lockDir, 'system-settings.json');
  writeLockFile(copy, JSON.stringify(merge(machineSettings, settings), null, 2));
  return {
    [pathEnv]: copy,
    [defaultsPathEnv]: env[defaultsPathEnv] || join(dirname(original), 'system-defaults.json'),
  };
}

/** Renaming replaces a link or a read-only file in the lock's place, and a running agent never reads half a file. */
function writeLockFile(path: string, text: string): void {
  const draft = `${path}.${randomBytes(6).toString('hex')}`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, text);
    // Whatever the umask, an agent that runs as another user must be able to read it, and not to change it.
    chmodSync(draft, 0o644);
    renameSync(draft, path);
  } catch (error) {
    const fix = 'Mend its folder, or choose another with --lock-dir.';
    throw new AssentError('asking_disabled', `Cannot write the lock file ${path} (${messageOf(error)}). ${fix}`);
  }
}

function readUsersSettings(source: string, read: () => string): JsonObject {
  try {
    return parseSettings(read());
  } catch (error) {
    const problem = `Cannot add the agent's locks to ${source} (${messageOf(error)}).`;
    throw new AssentError('invalid_settings', `${problem} Mend or remove it.`);
  }
}

/** Objects merge, lists join, and otherwise `over` wins. */
function merge(base: unknown, over: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(over)) return [...new Set([...base, ...over])];
  if (!isObject(base) || !isObject(over)) return over;
  const untouched = Object.entries(base).filter(([key]) => !(key in over));
  const overridden = Object.entries(over).map(([key, value]) => [key, merge(base[key], value)]);
  return Object.fromEntries([...untouched, ...overridden]);
}

export const onThisPlatform = (paths: PlatformPaths): string => paths[process.platform] ?? paths.linux;

/** Reads an agent's settings as leniently as the agent does: unlike Assent's own, they may be empty or repeat a key. */
export function parseSettings(text: string): JsonObject {
  const errors: ParseError[] = [];
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const settings: unknown = parse(text.replace(/^\uFEFF/, ''), errors, options) ?? {};
  if (errors.length > 0 || !isObject(settings)) throw new Error('it does not hold a valid JSON object');
  return settings;
}
