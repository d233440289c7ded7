// Finds the daemon and a credential for it, so that commands work without flags. A token goes only to its own daemon.

import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import {
  cleanToken,
  configFolder,
  type DaemonAddress,
  defaultStateDir,
  proofOf,
  STATE_FILES,
  stateRoot,
  tokenFromEnv,
} from '../daemon/locations.ts';
import { AssentError } from '../protocol/errors.ts';
import { type AssentClient, createClient } from '../sdk/client.ts';
import type { Fetch } from '../sdk/http.ts';
import type { TargetOptions } from './arguments.ts';
import { isAlive, readIfThere, writePrivately } from './client/files.ts';
import { nodeFetch } from './client/node-fetch.ts';

interface Location {
  url: string;
  token: string | undefined;
  /** Set for a daemon on this machine, which is known by its state: another may take over its port. */
  stateDir?: string | undefined;
}

/** Ready for `createClient`. */
export interface Target extends Location {
  fetch: Fetch;
}

/** What `assent login` keeps: a token for each daemon's URL, the latest last. */
type Logins = Record<string, Omit<Location, 'url'>>;

const loginsFile = (): string => join(configFolder(), 'logins.json');

function readLogins(): Logins {
  const text = readIfThere(loginsFile()) ?? '{}';
  try {
    return { ...JSON.parse(text) };
  } catch {
    // The parser's message would quote a token.
    throw new Error(`${loginsFile()} is not valid JSON. Remove it, and log in again.`);
  }
}

function originOf(url: string): string {
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return new URL(url).origin;
  throw new AssentError('invalid_request', 'The daemon’s URL must be one such as http://127.0.0.1:4170.');
}

/** A daemon that was killed leaves its address behind. */
function addressIn(stateDir: string): DaemonAddress | undefined {
  const address: DaemonAddress | null = JSON.parse(readIfThere(join(stateDir, STATE_FILES.address)) || 'null');
  return address && isAlive(address.pid) ? address : undefined;
}

function stateDirServing(url: string): string | undefined {
  const entries = existsSync(stateRoot()) ? readdirSync(stateRoot(), { withFileTypes: true }) : [];
  const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(stateRoot(), name));
  return folders.find((folder) => addressIn(folder)?.url === url);
}

export function saveLogin(login: { url: string; token: string }): void {
  const url = originOf(login.url);
  const { [url]: _, ...others } = readLogins();
  const logins: Logins = { ...others, [url]: { token: login.token, stateDir: stateDirServing(url) } };
  writePrivately(loginsFile(), JSON.stringify(logins, null, 2));
}

/** The state folder of the workspace that `folder` is in. A running daemon wins over a nearer one that is stopped. */
export function findStateDir({ stateDir, workspace = '.' }: TargetOptions): string | undefined {
  if (stateDir !== undefined) return resolve(stateDir);
  if (!existsSync(workspace)) throw new AssentError('invalid_request', `--workspace: there is no folder ${workspace}.`);
  let nearest: string | undefined;
  for (let folder = realpathSync(workspace); ; folder = dirname(folder)) {
    const candidate = defaultStateDir(folder);
    if (existsSync(candidate)) {
      if (addressIn(candidate)) return candidate;
      nearest ??= candidate;
    }
    if (folder === dirname(folder)) return nearest;
  }
}

function notRunning(): AssentError {
  const fix = 'Start one with `assent serve`, name one with --url, or pair with `assent login LINK`.';
  return new AssentError('unreachable', `No daemon is running for this folder. ${fix}`);
}

function locateByUrl(url: string): Location {
  const { ASSENT_URL, ASSENT_TOKEN } = process.env;
  const token = !ASSENT_URL || originOf(ASSENT_URL) === url ? cleanToken(ASSENT_TOKEN) : undefined;
  if (token) return { url, token };
  const login = readLogins()[url];
  const isAnothersNow = login?.stateDir !== undefined && addressIn(login.stateDir)?.url !== url;
  return isAnothersNow ? { url, token: undefined } : { url, token: undefined, ...login };
}

function locateByState(stateDir: string, token: string | undefined): Location {
  const address = addressIn(stateDir);
  if (!address) throw notRunning();
  return { url: address.url, token, stateDir };
}

function locate(options: TargetOptions): Location {
  const { ASSENT_URL } = process.env;
  const namesFolder = options.stateDir !== undefined || options.workspace !== undefined;
  const named = options.url ?? (namesFolder ? undefined : ASSENT_URL || undefined);
  if (named !== undefined) return locateByUrl(originOf(named));

  const stateDir = findStateDir(options);
  if (stateDir !== undefined) {
    const token =
      (ASSENT_URL ? undefined : tokenFromEnv()) ??
      cleanToken(readIfThere(join(stateDir, STATE_FILES.ownerToken))) ??
      Object.values(readLogins()).findLast((login) => login.stateDir === stateDir)?.token;
    return locateByState(stateDir, token);
  }
  const [url, login] = Object.entries(readLogins()).at(-1) ?? [];
  if (!url || !login || namesFolder) throw notRunning();
  return login.stateDir === undefined ? { url, token: login.token } : locateByState(login.stateDir, login.token);
}

/** Whether what listens at the address is the daemon that wrote it down. Process ids and ports are both reused. */
async function isAt({ url, secret, certificate }: DaemonAddress, signal: AbortSignal | undefined): Promise<boolean> {
  const challenge = randomUUID();
  const init = { method: 'GET', headers: {}, ...(signal && { signal }) };
  const response = await nodeFetch(`${url}/health?challenge=${challenge}`, init, certificate);
  return (await response.text()).includes(proofOf(secret, challenge));
}

/** Looks the daemon up again for each request, since it may have stopped, or come back on another port. */
function fetchFor({ url: firstUrl, stateDir }: Location): Fetch {
  if (stateDir === undefined) return nodeFetch;
  return async (url, init) => {
    const address = addressIn(stateDir);
    if (!address || !(await isAt(address, init.signal))) throw notRunning();
    return nodeFetch(address.url + url.slice(firstUrl.length), init, address.certificate);
  };
}

export function findTarget(options: TargetOptions): Target {
  const location = locate(options);
  return { ...location, fetch: fetchFor(location) };
}

export const connect = (options: TargetOptions): AssentClient => createClient(findTarget(options));
