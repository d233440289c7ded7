// Finding and reading an agent's own files. One that cannot be made out counts as a loophole.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import type { PlatformPaths } from './presets.ts';

export interface Loophole {
  file: string;
  /** Completes a sentence that starts with the file's name, and says how to mend it. */
  problem: string;
  /** Merely starting the agent or a session may run what the file names. */
  executable?: boolean;
}

export const markExecutable = (loophole: Loophole): Loophole => ({ ...loophole, executable: true });

export interface Place {
  workspace: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  privatePaths?: readonly string[] | undefined;
}

/** Returns the problem with a file, if it has one. Throwing marks the file as doubtful. */
export type Check = (text: string, file: string) => string | undefined;

export const homeOf = ({ env }: Place): string => env.HOME || homedir();

export const within = (folders: string[], names: string[]): string[] =>
  folders.flatMap((folder) => names.map((name) => join(folder, name)));

export const realPathIfAny = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));

/** A search for project files can pass the home folder, whose settings are the user's own. */
export const isHome = (folder: string, place: Place): boolean => realPathIfAny(folder) === realPathIfAny(homeOf(place));

/** The folder itself comes first. */
export function ancestorsOf(path: string): string[] {
  const folder = resolve(path);
  return dirname(folder) === folder ? [folder] : [folder, ...ancestorsOf(dirname(folder))];
}

/** Agents seek project files from the session's folder up to the repository's root, which may lie above the workspace. */
export function projectFolders({ workspace, cwd }: Place): string[] {
  const folders = ancestorsOf(cwd);
  const root = folders.findIndex(
    (folder) => !folder.startsWith(resolve(workspace) + sep) && existsSync(join(folder, '.git')),
  );
  return root < 0 ? folders : folders.slice(0, root + 1);
}

export function checkFolder(folder: string, pattern: RegExp, check: Check, { recursive = false } = {}): Loophole[] {
  return orDoubtful(folder, () =>
    readdirSync(folder, { recursive, encoding: 'utf8' })
      .filter((name) => pattern.test(name))
      .flatMap((name) => checkFile(join(folder, name), check)),
  );
}

export function checkFile(file: string, check: Check): Loophole[] {
  return orDoubtful(file, () => {
    // Reading a pipe or a device could block the daemon for ever.
    if (!statSync(file).isFile()) throw new Error('it is not a regular file');
    const problem = check(readFileSync(file, 'utf8'), file);
    return problem ? [{ file, problem }] : [];
  });
}

function orDoubtful(file: string, inspect: () => Loophole[]): Loophole[] {
  try {
    return inspect();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return [];
    return [{ file, problem: `could not be checked (${message}): mend or remove it` }];
  }
}

export const onThisPlatform = (paths: PlatformPaths): string => paths[process.platform] ?? paths.linux;
