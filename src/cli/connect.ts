// Finds the daemon and a credential for it, so that commands work without flags.

import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  cleanToken,
  configFolder,
  type DaemonAddress,
  defaultStateDir,
  STATE_FILES,
  tokenFromEnv,
} from '../daemon/locations.ts';
import { AssentError } from '../protocol/errors.ts';
import { type AssentClient, createClient } from '../sdk/client.ts';
import type { TargetOptions } from './arguments.ts';

export interface Target {
  url: string;
  token: string | undefined;
}

/** What `assent login` keeps: a token for each daemon, the latest last. */
type Logins = Record<string, string>;

const loginsFile = (): string => join(configFolder(), 'logins.json');

const readIfThere = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);

const readLogins = (): Logins => JSON.parse(readIfThere(loginsFile()) ?? '{}');

export function saveLogin({ url, token }: { url: string; token: string }): void {
  const { [url]: _, ...others } = readLogins();
  const draft = `${loginsFile()}.${process.pid}`;
  mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
  writeFileSync(draft, JSON.stringify({ ...others, [url]: token }, null, 2), { mode: 0o600 });
  renameSync(draft, loginsFile());
}

/** The state folder of the workspace that `folder` is in. */
export function findStateDir({ stateDir, workspace }: TargetOptions): string | undefined {
  if (stateDir !== undefined) return stateDir;
  for (let folder = realpathSync(workspace ?? '.'); ; folder = dirname(folder)) {
    const candidate = defaultStateDir(folder);
    if (existsSync(candidate)) return candidate;
    if (folder === dirname(folder)) return undefined;
  }
}

export function findTarget(options: TargetOptions): Target {
  const logins = readLogins();
  const named = options.url ?? process.env.ASSENT_URL;
  if (named) return { url: named, token: tokenFromEnv() ?? logins[named.replace(/\/$/, '')] };

  const stateDir = findStateDir(options);
  const address = stateDir && readIfThere(join(stateDir, STATE_FILES.address));
  if (address) {
    const { url }: DaemonAddress = JSON.parse(address);
    return {
      url,
      token: tokenFromEnv() ?? logins[url] ?? cleanToken(readIfThere(join(stateDir, STATE_FILES.ownerToken))),
    };
  }
  const [url, token] = Object.entries(logins).at(-1) ?? [];
  if (url && stateDir === undefined) return { url, token };
  const fix = 'Start one with `assent serve`, name one with --url, or pair with `assent login LINK`.';
  throw new AssentError('unreachable', `No daemon is running for this folder. ${fix}`);
}

export const connect = (options: TargetOptions): AssentClient => createClient(findTarget(options));
