import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { LOGS, type LogFormat } from '../../daemon/log.ts';
import type { ServeOptions } from '../../daemon/options.ts';
import { type Daemon, serve } from '../../daemon/serve.ts';
import { messageOf } from '../../protocol/errors.ts';
import { visible } from '../../protocol/visible.ts';
import { duration } from '../output.ts';
import { printNextSteps } from './next-steps.ts';
import { runService } from './service.ts';

function describePolicy({ policy }: Daemon): string {
  const { permissionStrategy, consensusQuorum, approvers, selfApproval, veto, rules, timeoutMs } = policy;
  return [
    permissionStrategy,
    permissionStrategy === 'consensus' && `quorum ${consensusQuorum ?? 'a majority'}`,
    approvers && `approvers ${approvers.join(' ')}`,
    !selfApproval && 'no self-approval',
    veto && 'veto',
    rules.length > 0 && `${rules.length} ${rules.length === 1 ? 'rule' : 'rules'}`,
    timeoutMs > 0 ? `requests wait ${duration(timeoutMs)}` : 'requests wait for ever',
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

/** Someone who comes from `qwen serve` would otherwise take the policy in Qwen Code's settings to be in force. */
async function unreadQwenPolicy({ agent, policy, workspace }: Daemon): Promise<string | undefined> {
  if (agent.preset?.name !== 'qwen' || policy.permissionStrategy !== 'first-responder') return undefined;
  for (const folder of [workspace, homedir()]) {
    const file = join(folder, '.qwen', 'settings.json');
    if (!(await readFile(file, 'utf8').catch(() => '')).includes('"permissionStrategy"')) continue;
    const fix = folder === workspace ? 'a copy outside the workspace' : 'that file';
    return `The policy in ${file} is not in force. To use it, give --settings ${fix}.`;
  }
  return undefined;
}

export async function runDaemon({ logFormat, ...options }: ServeOptions & { logFormat: LogFormat }): Promise<void> {
  const log = LOGS[logFormat];
  const daemon = await runService('serve', logFormat, () => serve({ ...options, log }));
  const { url, workspace, stateDir, settingsFile } = daemon;
  const warning = options.settings === undefined && (await unreadQwenPolicy(daemon));
  if (warning) log('warn', warning);
  if (logFormat === 'json') {
    return log('info', 'Listening.', { url, workspace, stateDir, settingsFile, policy: describePolicy(daemon) });
  }
  console.log(startUpLines(daemon).join('\n'));
  await printNextSteps({ ...daemon, publicUrl: options.publicUrl }).catch((error: unknown) =>
    log('warn', `No link could be made. ${messageOf(error)}`),
  );
}
