import { chmodSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { isInside } from '../sessions/paths.ts';
import { configFolder, defaultSettingsFile, defaultStateDir, STATE_FILES, stateRoot } from './locations.ts';
import type { ServeOptions } from './options.ts';
import { parseSettings, type Settings } from './settings.ts';
import { isAbsent, readSettingsFile } from './settings-file.ts';

export interface Places {
  workspace: string;
  stateDir: string;
  lockDir: string;
  settingsFile: string;
  /** Where secrets are kept: this daemon's, those of the user's other daemons, and the command line's logins. */
  privatePaths: string[];
}

/** Resolves links as far as the path exists. */
function realPathOf(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
  }
}

/** A link inside the workspace could be pointed elsewhere, so no step of the way may lie there either. */
function requireOutside(workspace: string, path: string, what: string, flag: string): void {
  for (let step = path; step !== dirname(step); step = dirname(step)) {
    if (!isInside(workspace, realPathOf(step))) continue;
    const fix = `Choose a place outside it with ${flag}, or a narrower --workspace.`;
    throw new AssentError(
      'invalid_settings',
      `${what} ${path} is inside the workspace, where the agent can write. ${fix}`,
    );
  }
}

export function placesFor({ workspace: given = '.', stateDir, lockDir, settings, env }: ServeOptions): Places {
  const workspace = realPathOf(resolve(given));
  if (!statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw new AssentError('invalid_settings', `The workspace ${workspace} is not a folder. Check --workspace.`);
  }
  const state = resolve(stateDir ?? defaultStateDir(workspace, env));
  const places = {
    workspace,
    stateDir: state,
    lockDir: resolve(lockDir ?? join(state, STATE_FILES.agentLocks)),
    settingsFile: resolve(settings ?? defaultSettingsFile(env)),
  };
  requireOutside(workspace, places.stateDir, 'The state folder', '--state-dir');
  requireOutside(workspace, places.lockDir, 'The lock folder', '--lock-dir');
  requireOutside(workspace, places.settingsFile, 'The settings file', '--settings');
  const paths = [stateRoot(env), configFolder(env), places.stateDir, places.settingsFile].map(realPathOf);
  const narrow = [...new Set(paths)].filter((path) => !isInside(path, workspace));
  const privatePaths = narrow.filter((path) => !narrow.some((other) => other !== path && isInside(other, path)));
  return { ...places, privatePaths };
}

export function createStateDir(stateDir: string): void {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    // Others may depend on the mode of a folder that holds their files, such as /tmp.
    const entries = readdirSync(stateDir);
    const isOurs = entries.length === 0 || entries.includes(STATE_FILES.store);
    if (isOurs) chmodSync(stateDir, 0o700);
    else if (statSync(stateDir).mode & 0o077) throw new Error('it holds other files and is open to other users');
  } catch (error) {
    const message = `Cannot use the state folder ${stateDir} (${messageOf(error)}). Choose another with --state-dir.`;
    throw new AssentError('store_unavailable', message);
  }
}

/** Reads the settings, each time anew. Only a default file that has never been there means the defaults. */
export class SettingsSource {
  /** Undefined while the defaults are in force. */
  file: string | undefined;

  constructor(
    private readonly path: string,
    private readonly options: ServeOptions,
  ) {}

  read(warn: (message: string) => void): Settings {
    const { options, path } = this;
    if (options.settings !== undefined || !isAbsent(path)) this.file = path;
    const overrides = {
      policy: {
        permissionStrategy: options.permissionPolicy,
        consensusQuorum: options.permissionConsensusQuorum,
        timeoutMs: options.permissionResponseTimeoutMs,
      },
      sessions: {
        max: options.maxSessions,
        maxPendingPrompts: options.maxPendingPromptsPerSession,
        idleTimeoutMs: options.sessionIdleTimeoutMs,
      },
    };
    const contents = this.file === undefined ? {} : readSettingsFile(this.file);
    try {
      return parseSettings(contents, overrides, warn);
    } catch (error) {
      if (error instanceof AssentError && this.file) error.message = `${this.file}: ${error.message}`;
      throw error;
    }
  }
}
