// Takes the agent through the steps of a daemon's first session, up to the prompt.

import type { SessionListener } from '../../agent/connection.ts';
import { controlOf } from '../../agent/controls.ts';
import { agentName } from '../../agent/failures.ts';
import type { Lease } from '../../agent/host.ts';
import { AgentSession } from '../../agent/session.ts';
import { ACP_VERSION } from '../../protocol/acp.ts';
import { AssentError } from '../../protocol/errors.ts';
import type { Core } from '../../sessions/core.ts';
import type { Findings } from './findings.ts';

/** The failures that come before there is a process to shake hands with. */
const NOT_STARTED = ['agent_not_found', 'invalid_settings', 'asking_disabled'];

export async function checkAgent(core: Core, findings: Findings): Promise<void> {
  if (core.guard.loopholes(core.options.workspace).some(({ executable }) => executable)) {
    const reason =
      'Starting the agent here could run what the files below name. Mend them, or try another --workspace.';
    for (const check of ['agent', 'handshake', 'login', 'mode'] as const) findings.skip(check, reason);
    return;
  }
  const lease = await checkHandshake(core, findings);
  const session = lease && (await findings.attempt('login', () => checkLogin(core, lease, findings)));
  if (session) await findings.attempt('mode', () => checkMode(core, session, findings));
}

async function checkHandshake({ host, options }: Core, findings: Findings): Promise<Lease | undefined> {
  const name = agentName(options.agent);
  try {
    const lease = await host.lease();
    findings.ok('agent', name);
    findings.ok('handshake', `ACP version ${ACP_VERSION}`);
    return lease;
  } catch (error) {
    const started = !(error instanceof AssentError && NOT_STARTED.includes(error.code));
    if (started) findings.ok('agent', name);
    findings.fail(started ? 'handshake' : 'agent', error);
    return undefined;
  }
}

async function checkLogin({ host, options }: Core, { connection }: Lease, findings: Findings): Promise<AgentSession> {
  const listener: SessionListener = {
    update() {},
    permission: (request) => request.reply({ outcome: { outcome: 'cancelled' } }),
    question: (request) => request.reply({ action: 'cancel' }),
    junk: (problem) => findings.warn('handshake', problem.message),
    lost() {},
  };
  const opening = { cwd: options.workspace, mcpServers: [], earlierId: undefined };
  const session = await AgentSession.open(host, opening, listener);
  // Some agents open a session without a login, and fail only at the first prompt. Few can be asked.
  const status = await connection.call('auth/status', {}).catch(() => undefined);
  if (status?.state === 'unauthenticated') {
    const fix = options.agent.preset?.login ?? 'Log in with the agent’s own command.';
    findings.fail('login', new AssentError('agent_auth_required', `The agent needs a login. ${fix}`));
  } else findings.ok('login', 'a session opens; only a prompt can show whether the provider accepts the login');
  return session;
}

async function checkMode({ guard }: Core, session: AgentSession, findings: Findings): Promise<void> {
  const { current, choices } = controlOf(session.state, 'mode');
  const asking = guard.safeModes.find((mode) => choices.some(({ id }) => id === mode));
  if (asking !== undefined) {
    if (asking !== current) await session.choose('mode', asking);
    findings.ok('mode', `sessions start in "${asking}"`);
  } else if (current === undefined) {
    findings.warn('mode', 'The agent has no modes. Set it to ask, then try a write and a command.');
  } else {
    const offered = choices.map(({ id }) => id).join(', ');
    const message = `The agent stays in mode "${current}", where it may act without asking. Of its modes (${offered}), list those in which it asks in agent.allowedModes.`;
    if (!guard.allowsMode(current)) throw new AssentError('asking_disabled', message);
    findings.warn('mode', message);
  }
}

export function checkFiles({ guard, options }: Core, findings: Findings): void {
  const { preset } = options.agent;
  if (!preset) {
    const fix = 'Check them yourself, or add --agent NAME if this command starts a supported agent.';
    findings.warn('files', `This agent has no preset, so its own settings may switch asking off. ${fix}`);
    return;
  }
  const loopholes = guard.loopholes(options.workspace);
  if (loopholes.length === 0) findings.ok('files', 'none switches asking off');
  for (const { file, problem } of loopholes) {
    if (guard.guarded) findings.fail('files', new AssentError('asking_disabled', `${file} ${problem}.`));
    else
      findings.warn(
        'files',
        `${file} ${problem}. A daemon that is guarded, or has a requester, refuses sessions here.`,
      );
  }
}
