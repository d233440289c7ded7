// Finding and reading an agent's own files. One that cannot be made out counts as a loophole.

import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve, sep } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import type { PlatformPaths } from './presets.ts';

export interface Loophole {
  file: string;
  /** Completes a sentence that starts with the file's name, and says how to mend it. */
  problem: string;
}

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

/** Agents seek project files from the session's folder up to the repository's root, which may lie above the workspace. */
export function projectFolders({ workspace, cwd }: Place): string[] {
  const folders: string[] = [];
  for (let folder = resolve(cwd); !folders.includes(folder); folder = dirname(folder)) {
    folders.push(folder);
    const isBelowWorkspace = folder.startsWith(resolve(workspace) + sep);
    if (!isBelowWorkspace && existsSync(join(folder, '.git'))) break;
  }
  return folders;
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

/** Reads an agent's settings as leniently as the agent does: unlike Assent's own, they may be empty or repeat a key. */
export function parseSettings(text: string): JsonObject {
  const errors: ParseError[] = [];
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const settings: unknown = parse(text.replace(/^\uFEFF/, ''), errors, options) ?? {};
  if (errors.length > 0 || !isObject(settings)) throw new Error('it does not hold a valid JSON object');
  return settings;
}

/** opencode fills in `{env:NAME}` before it parses. */
export function readOpencodeSettings(text: string, env: NodeJS.ProcessEnv): JsonObject {
  return parseSettings(text.replace(/\{env:([^}]+)\}/g, (_match, name: string) => env[name] ?? ''));
}
