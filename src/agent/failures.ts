// Each way in which an agent can fail, as an error that says what to do about it.

import { basename } from 'node:path';
import { isObject, RPC } from '../protocol/acp.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { MAX_AGENT_LINE_BYTES } from '../protocol/limits.ts';
import type { AgentChoice } from './launch.ts';
import type { Exit } from './process-group.ts';
import { RpcError } from './rpc.ts';

const SPEAKS_ACP = 'Check that the command starts the agent in ACP mode, and that it logs to stderr only.';

/** Leaves out the arguments, which may hold a key. */
export const agentName = ({ preset, command }: AgentChoice): string => preset?.name ?? basename(command[0] ?? '');

export function exitFailure(agent: AgentChoice, { exitCode, signal, spawnError }: Exit, stderr: string): AssentError {
  if (spawnError) {
    const fix = agent.preset ? `Install it with: ${agent.preset.install}` : 'Check the command after --.';
    return new AssentError('agent_not_found', `Cannot run "${agent.command[0]}" (${spawnError.code}). ${fix}`);
  }
  const how = signal ? `was ended by ${signal}` : `exited with code ${exitCode}`;
  const lastWords = stderr.trim() && ` It last wrote: ${stderr.trim()}`;
  const message = `The agent ${how}. The next prompt starts it again.${lastWords}`;
  return new AssentError('agent_lost', message, { exitCode, signalCode: signal });
}

export const junkFailure = (line: string): AssentError =>
  new AssentError(
    'agent_bad_output',
    `The agent wrote a line that is not JSON-RPC: ${JSON.stringify(line)}. ${SPEAKS_ACP}`,
  );

export const overflowFailure = (): AssentError =>
  new AssentError(
    'agent_bad_output',
    `The agent wrote a line of more than ${MAX_AGENT_LINE_BYTES} bytes and was stopped. The next prompt starts it again.`,
  );

export const timeoutFailure = (method: string, timeoutMs: number): AssentError =>
  new AssentError('agent_timeout', `The agent did not answer ${method} within ${timeoutMs / 1000} s. ${SPEAKS_ACP}`);

export function callFailure(agent: AgentChoice, error: unknown): AssentError {
  if (error instanceof AssentError) return error;
  if (!(error instanceof RpcError)) return new AssentError('agent_error', messageOf(error));
  const detail = isObject(error.data) ? (error.data.details ?? error.data.message) : error.data;
  const said = typeof detail === 'string' ? `${error.message}: ${detail}` : error.message;
  const details = { agentCode: error.code };
  if (error.code !== RPC.authRequired) return new AssentError('agent_error', `The agent answered: ${said}`, details);
  const fix = agent.preset?.login ?? 'Log in with the agent’s own command, as the daemon’s user, then try again.';
  return new AssentError('agent_auth_required', `The agent needs a login (${said}). ${fix}`, details);
}
