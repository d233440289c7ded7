import { LOGS, type LogFormat } from '../daemon/log.ts';
import type { ServeOptions } from '../daemon/options.ts';
import { type Daemon, serve } from '../daemon/serve.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { visible } from '../protocol/visible.ts';
import { printNextSteps } from './next-steps.ts';

function describePolicy({ policy }: Daemon): string {
  const { permissionStrategy, consensusQuorum, approvers, selfApproval, veto, rules, timeoutMs } = policy;
  return [
    permissionStrategy,
    permissionStrategy === 'consensus' && `quorum ${consensusQuorum ?? 'a majority'}`,
    approvers && `approvers ${approvers.join(' ')}`,
    !selfApproval && 'no self-approval',
    veto && 'veto',
    rules.length > 0 && `${rules.length} ${rules.length === 1 ? 'rule' : 'rules'}`,
    timeoutMs > 0 ? `requests wait ${timeoutMs / 1000} s` : 'requests wait for ever',
  ]
    .filter(Boolean)
    .join(', ');
}

export function startUpLines(daemon: Daemon): string[] {
  const { url, token, tokenFile, agent } = daemon;
  const command = agent.command.map((word) => (token && word.includes(token) ? '[redacted]' : word)).join(' ');
  const facts = {
    Workspace: daemon.workspace,
    Agent: agent.preset ? `${agent.preset.name} (${command})` : command,
    Policy: describePolicy(daemon),
    Settings: daemon.settingsFile ?? 'none, so the defaults',
    State: daemon.stateDir,
    Token: token === undefined ? 'none: anyone on this machine is the owner' : (tokenFile ?? 'the one you gave'),
  };
  return [
    `Assent is listening on ${url}`,
    ...Object.entries(facts).map(([label, fact]) => `  ${label.padEnd(10)} ${visible(fact)}`),
  ];
}

/** Stops the daemon on the first signal, and the process on the second. */
export function closeOnSignals(close: () => Promise<void>): void {
  let stopping = false;
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      if (stopping) process.exit(1);
      stopping = true;
      void close().then(() => process.exit(0));
    });
  }
}

export async function runDaemon({ logFormat, ...options }: ServeOptions & { logFormat: LogFormat }): Promise<void> {
  const log = LOGS[logFormat];
  // The title replaces the arguments in the process list, where the agent could read a --token.
  if (options.token !== undefined) process.title = 'assent serve';
  // A closed terminal or log pipe must not take the daemon down with it.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const daemon = await serve({ ...options, log }).catch((error: unknown) => {
    if (logFormat === 'text') throw error;
    log('error', messageOf(error), { code: error instanceof AssentError ? error.code : undefined });
    process.exit(1);
  });
  closeOnSignals(() => {
    log('info', 'Stopping.');
    return daemon.close();
  });
  process.on('SIGHUP', () => {
    daemon.reload().then(
      () => log('info', 'The settings were reloaded.'),
      (error: unknown) => log('error', `The old settings stay in force. ${messageOf(error)}`),
    );
  });
  const { url, workspace, stateDir, settingsFile } = daemon;
  if (logFormat === 'json') {
    return log('info', 'Listening.', { url, workspace, stateDir, settingsFile, policy: describePolicy(daemon) });
  }
  console.log(startUpLines(daemon).join('\n'));
  await printNextSteps(daemon).catch((error: unknown) => log('warn', `No link could be made. ${messageOf(error)}`));
}
