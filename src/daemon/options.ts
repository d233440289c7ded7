import type { AuditEntry } from '../protocol/audit.ts';
import type { Log } from '../protocol/log.ts';
import type { PermissionPolicy } from '../protocol/policies.ts';

export const DEFAULT_PORT = 4170;
export const DEFAULT_HOSTNAME = '127.0.0.1';

/** Most have a flag of `assent serve` by the same name. Those that the settings file also has take its place. */
export interface ServeOptions {
  /** The name of a preset. With neither this nor `agentCommand`, the one agent that is installed. */
  agent?: string | undefined;
  /** Any ACP agent, as a program and its arguments. */
  agentCommand?: readonly string[] | undefined;
  /** 0 takes any free port. */
  port?: number | undefined;
  hostname?: string | undefined;
  workspace?: string | undefined;
  stateDir?: string | undefined;
  /** Where the agent's lock files are written. The default is inside the state folder. */
  lockDir?: string | undefined;
  /** The path of the settings file. */
  settings?: string | undefined;
  token?: string | undefined;
  /** False serves without credentials, on loopback only. */
  auth?: boolean | undefined;
  enableSessionShell?: boolean | undefined;
  permissionPolicy?: PermissionPolicy | undefined;
  permissionConsensusQuorum?: number | undefined;
  permissionResponseTimeoutMs?: number | undefined;
  /** Called with each audit entry, once it is stored. */
  permissionAudit?: ((entry: AuditEntry) => void) | undefined;
  maxSessions?: number | undefined;
  maxPendingPromptsPerSession?: number | undefined;
  sessionIdleTimeoutMs?: number | undefined;
  publicUrl?: string | undefined;
  allowOrigin?: readonly string[] | undefined;
  /** Paths of PEM files. */
  tlsCert?: string | undefined;
  tlsKey?: string | undefined;
  /** With `node`, makes the daemon a node of the fleet on this NATS server. */
  nats?: string | undefined;
  node?: string | undefined;
  /** The environment of the daemon and, without the token, of what it runs. The default is the process's. */
  env?: NodeJS.ProcessEnv | undefined;
  /** The default writes to stderr. */
  log?: Log | undefined;
}

export type HubOptions = Pick<
  ServeOptions,
  'nats' | 'token' | 'settings' | 'port' | 'hostname' | 'publicUrl' | 'allowOrigin' | 'tlsCert' | 'tlsKey' | 'log'
>;
