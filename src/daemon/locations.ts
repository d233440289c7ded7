// Where the daemon keeps things. The command line loads this without the rest of the daemon, to find a running one.

import { createHash, createHmac } from 'node:crypto';
import { homedir } from 'node:os';
import { basename, isAbsolute, join } from 'node:path';

export const TOKEN_VARIABLES = ['ASSENT_TOKEN', 'QWEN_SERVER_TOKEN'] as const;

export const NATS_VARIABLE = 'ASSENT_NATS';

/** The files in a state folder. */
export const STATE_FILES = {
  store: 'assent.db',
  lock: 'daemon.lock',
  ownerToken: 'owner-token',
  /** A `DaemonAddress`, there while the daemon runs. */
  address: 'daemon.json',
  /** The public key of the hubs, on a node of a fleet. */
  fleetKey: 'fleet-key.pem',
  agentLocks: 'agent-locks',
} as const;

export interface DaemonAddress {
  url: string;
  pid: number;
  workspace: string;
  /** With TLS, its own certificate. Commands trust exactly that one, since it will not name a loopback address. */
  certificate?: string | undefined;
  /** New at each start. */
  secret: string;
}

/** What `GET /health?challenge=…` answers, to show that the port is still held by the daemon that wrote the file. */
export const proofOf = (secret: string, challenge: string): string =>
  createHmac('sha256', secret).update(challenge).digest('hex');

function userFolder(variable: string, fallback: string, env: NodeJS.ProcessEnv): string {
  const chosen = env[variable];
  return join(chosen && isAbsolute(chosen) ? chosen : join(env.HOME ?? homedir(), fallback), 'assent');
}

export const configFolder = (env = process.env): string => userFolder('XDG_CONFIG_HOME', '.config', env);

export const stateRoot = (env = process.env): string => userFolder('XDG_STATE_HOME', '.local/state', env);

export const defaultSettingsFile = (env = process.env): string => join(configFolder(env), 'settings.json');

/** `workspace` is a real path. */
export function defaultStateDir(workspace: string, env = process.env): string {
  const hash = createHash('sha256').update(workspace).digest('hex').slice(0, 12);
  return join(
    stateRoot(env),
    `${basename(workspace)
      .replace(/[^\w.-]/g, '_')
      .slice(0, 40)}-${hash}`,
  );
}

/** A blank token is no token. */
export const cleanToken = (token: string | undefined): string | undefined => token?.trim() || undefined;

export const tokenFromEnv = (env = process.env): string | undefined =>
  TOKEN_VARIABLES.map((name) => cleanToken(env[name])).find(Boolean);
