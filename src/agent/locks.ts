import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { parseSettings } from './formats.ts';
import { onThisPlatform } from './inspect.ts';
import { type AgentChoice, indexOfAgent } from './launch.ts';
import { LOCK_DIR, type Locks, PRIVATE_PATH, type SystemSettings } from './presets.ts';
import { throughWrapper } from './wrappers.ts';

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
    agentAt: indexOfAgent(choice.command),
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
