import { X509Certificate } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type AgentChoice, chooseAgent } from '../agent/launch.ts';
import type { FleetNode } from '../fleet/node/node.ts';
import { SecretMask } from '../identity/mask.ts';
import { newSecret } from '../identity/secrets.ts';
import { startNotifier } from '../notify/notifier.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';
import { isLoopback } from '../rest/gate.ts';
import { reloadSettings } from '../sessions/apply-settings.ts';
import type { Sessions } from '../sessions/interface.ts';
import { LocalSessions } from '../sessions/service.ts';
import { cannotOpen, isStoreError, lockExclusively } from '../store/database.ts';
import { Store } from '../store/store.ts';
import { createFront } from './http.ts';
import { type OnClose, withClose } from './lifecycle.ts';
import { type DaemonAddress, NATS_VARIABLE, proofOf, STATE_FILES } from './locations.ts';
import { masked, stderrLog } from './log.ts';
import { localUrl, networkFor } from './network.ts';
import type { ServeOptions } from './options.ts';
import { childEnv, ownerTokenFor } from './owner-token.ts';
import { createStateDir, placesFor, SettingsSource } from './places.ts';
import { refuseStrayPolicyOptions, type Settings } from './settings.ts';

const MIN_EXPOSED_TOKEN_LENGTH = 16;

/** A running daemon. */
export interface Daemon {
  /** Where a client on this machine finds it. */
  url: string;
  port: number;
  /** The owner token. Undefined with `auth: false`. */
  token: string | undefined;
  /** Where the token is kept, if the daemon made it. */
  tokenFile: string | undefined;
  workspace: string;
  stateDir: string;
  /** Undefined if there is no file and the defaults apply. */
  settingsFile: string | undefined;
  /** The policy in force at the start. */
  policy: Settings['policy'];
  agent: AgentChoice;
  /** The interface that the transports call, for use in the same process. */
  sessions: Sessions;
  /** Reads the settings file again. If it is not valid, this rejects and nothing changes. */
  reload(): Promise<void>;
  /** Cancels what is open, stops the agent and releases the port and the state folder. */
  close(): Promise<void>;
}

/** Starts a daemon. If that fails at any step, nothing is left running or locked. */
export function serve(options: ServeOptions = {}): Promise<Daemon> {
  return withClose((onClose) => start(options, onClose)).catch((error: unknown) => {
    throw isStoreError(error) ? cannotOpen(join(placesFor(options).stateDir, STATE_FILES.store), error) : error;
  });
}

async function joinFleet(
  sessions: LocalSessions,
  options: ServeOptions,
  stateDir: string,
): Promise<FleetNode | undefined> {
  const { node, env = process.env, nats = node && env[NATS_VARIABLE] } = options;
  if (nats === undefined && node === undefined) return undefined;
  if (!nats || !node) throw new AssentError('invalid_settings', `--node and --nats (or ${NATS_VARIABLE}) go together.`);
  const { FleetNode } = await import('../fleet/node/node.ts');
  return FleetNode.join(sessions, { nats, node, keyFile: join(stateDir, STATE_FILES.fleetKey) });
}

async function start(options: ServeOptions, onClose: OnClose): Promise<Omit<Daemon, 'close'>> {
  refuseStrayPolicyOptions(options);
  const { workspace, stateDir, lockDir, settingsFile, privatePaths } = placesFor(options);
  const source = new SettingsSource(settingsFile, options);
  const settings = source.read((message) => (options.log ?? stderrLog)('warn', message));
  const network = await networkFor(options);
  const agent = chooseAgent({ name: options.agent, command: options.agentCommand });

  createStateDir(stateDir);
  onClose(lockExclusively(join(stateDir, STATE_FILES.lock)));
  const { token, file: tokenFile } = ownerTokenFor(options, stateDir);
  const mask = new SecretMask(token);
  maskWebhooks(mask, settings);
  const log = masked(options.log ?? stderrLog, mask);
  const store = new Store(join(stateDir, STATE_FILES.store), mask.serialize);
  onClose(() => store.close());
  store.audit.onEntry = options.permissionAudit && contained(options.permissionAudit, log);

  const { env = process.env } = options;
  const secrets = [token, options.nats, env[NATS_VARIABLE]].filter(Boolean);
  for (const nats of [options.nats, env[NATS_VARIABLE]]) mask.add(/\/\/(?:[^:@]*:)?([^@]+)@/.exec(nats ?? '')?.[1]);
  let url = '';
  const sessions = new LocalSessions({
    store,
    settings,
    readSettings: (warn) => maskWebhooks(mask, source.read(warn)),
    agent,
    workspace,
    env: childEnv(env, (value) => secrets.includes(value) || mask.text(value) !== value),
    lockDir,
    privatePaths,
    ownerToken: token,
    enableShell: options.enableSessionShell === true,
    baseUrl: () => network.publicUrl ?? url,
    mask,
    log,
  });
  const { core } = sessions;
  if (token === undefined && core.people.anyoneInvited) {
    throw new AssentError(
      'invalid_settings',
      'People have been invited here, and --no-auth would make each of them the owner.',
    );
  }
  if (token === undefined && options.enableSessionShell) log('warn', 'The shell stays off: it needs a token.');
  if (token && token.length < MIN_EXPOSED_TOKEN_LENGTH && (network.publicUrl || !isLoopback(network.hostname))) {
    log('warn', 'The owner token is short enough to be guessed from the network. Give none, and one is generated.');
  }

  const fleetNode = await joinFleet(sessions, options, stateDir);
  onClose(() => fleetNode?.leave());

  const secret = newSecret('');
  const server = await createFront(sessions, network, log, (challenge) => proofOf(secret, challenge));
  onClose(() => server.close());
  // The notifier outlasts the sessions, to tell of the requests that stopping them cancels.
  let stopNotifier: (() => Promise<void>) | undefined;
  onClose(() => stopNotifier?.());
  onClose(() => sessions.stop());
  if (core.guard.allowsStart) core.host.warmUp();
  await sessions.start();
  const port = await server.listen();
  url = localUrl(network, port);

  fleetNode?.start();
  stopNotifier = startNotifier(core, () => (core.settings as Settings).notifications);

  const addressFile = join(stateDir, STATE_FILES.address);
  const certificate = network.tls && new X509Certificate(network.tls.cert).toString();
  const address: DaemonAddress = { url, pid: process.pid, workspace, secret, certificate };
  writeFileSync(addressFile, JSON.stringify(address), { mode: 0o600 });
  onClose(() => rmSync(addressFile, { force: true }));

  const reload = async (): Promise<void> => {
    if (store.journal.failure) throw store.journal.failure;
    for (const warning of reloadSettings(core, {})) log('warn', warning);
    await store.journal.settled();
  };
  return {
    url,
    port,
    token,
    tokenFile,
    workspace,
    stateDir,
    settingsFile: source.file,
    policy: settings.policy,
    agent,
    sessions,
    reload,
  };
}

/** The agent could print these from the settings file. With Slack, the URL itself is the credential. */
function maskWebhooks(mask: SecretMask, settings: Settings): Settings {
  for (const { secret, token, url, format } of settings.notifications.webhooks) {
    for (const text of [secret, token, format === 'slack' ? url : undefined]) mask.add(text);
  }
  return settings;
}

/** An embedder's callback runs in the middle of a commit's follow-up, which it must not break off. */
function contained<Argument>(callback: (argument: Argument) => void, log: Log): (argument: Argument) => void {
  return (argument) =>
    queueMicrotask(() => {
      try {
        callback(argument);
      } catch (error) {
        log('error', `permissionAudit failed: ${messageOf(error)}`);
      }
    });
}
