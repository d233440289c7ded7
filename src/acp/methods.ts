import { ACP_VERSION, type JsonObject } from '../protocol/acp.ts';
import type { OperationName, Output } from '../protocol/operations/index.ts';
import type { Attachment } from '../protocol/operations/sessions.ts';
import { objectAt } from './jsonrpc.ts';

/** Offered as `_assent/<operation>`, with the input and output that they have over REST. */
const OWN_EXTENSIONS = [
  'capabilities',
  'whoAmI',
  'sessionStatus',
  'sessionHistory',
  'listPending',
  'answerQuestion',
  'listGrants',
  'revokeGrant',
  'listAudit',
] as const;

export const OPERATION_BY_METHOD = new Map<string, OperationName>([
  ['session/new', 'createSession'],
  ['session/load', 'loadSession'],
  ['session/resume', 'resumeSession'],
  ['session/list', 'listSessions'],
  ['session/close', 'closeSession'],
  ['session/prompt', 'prompt'],
  ['session/cancel', 'cancelTurn'],
  ['session/set_mode', 'setMode'],
  ['session/set_model', 'setModel'],
  ['session/set_config_option', 'setConfigOption'],
  ['session/permission', 'vote'],
  ['_qwen/health', 'deepHealth'],
  ['_qwen/session/heartbeat', 'heartbeat'],
  ['_qwen/session/detach', 'detach'],
  ['_qwen/session/shell', 'runShell'],
  ...OWN_EXTENSIONS.map((name) => [`_assent/${name}`, name] as const),
]);

/** Where ACP names a parameter otherwise than the operation does. ACP also sends null for what is absent. */
export function inputFor(operation: OperationName, params: JsonObject): JsonObject {
  const input = Object.fromEntries(Object.entries(params).filter(([, value]) => value !== null));
  if (operation === 'setMode') return { ...input, mode: input.modeId };
  if (operation === 'listSessions') return { cwd: input.workspaceCwd, size: objectAt(input._meta).size, ...input };
  return input;
}

/** Where ACP answers otherwise than the operation does. */
export function resultFor(operation: OperationName, output: unknown): unknown {
  if (operation === 'listSessions') return sessionList(output as Output<'listSessions'>);
  if (operation === 'detach') return { ok: true };
  return operation === 'setMode' ? {} : output;
}

function sessionList({ sessions, nextCursor }: Output<'listSessions'>): JsonObject {
  return {
    sessions: sessions.map((summary) => ({ ...summary, cwd: summary.workspaceCwd, title: summary.displayName })),
    nextCursor,
  };
}

/** `@qwen-code/sdk` reads the REST fields. Typed ACP clients strip those, and find their ids under `_meta`. */
export function attachResult(attachment: Attachment): JsonObject {
  const { clientId, publicClientId, mcpServersOmitted, state } = attachment;
  return { ...attachment, ...state, _meta: { assent: { clientId, publicClientId, mcpServersOmitted } } };
}

export function initializeResult(capabilities: Output<'capabilities'>, connectionId: string): JsonObject {
  const { features, agent, workspaceCwd, version } = capabilities;
  const hasShell = features.includes('session_shell_command');
  const methods = [...OPERATION_BY_METHOD]
    .filter(([method, operation]) => method.startsWith('_') && (hasShell || operation !== 'runShell'))
    .map(([method]) => method);
  return {
    protocolVersion: ACP_VERSION,
    agentInfo: { name: 'assent', title: `Assent (${agent.name})`, version },
    authMethods: [],
    agentCapabilities: {
      loadSession: true,
      configOptions: true,
      // The agent's own are known only once it runs, which can be after this.
      promptCapabilities: agent.promptCapabilities ?? { image: true, embeddedContext: true },
      sessionCapabilities: { list: {}, resume: {}, close: {} },
      _meta: { qwen: { connectionId, workspaceCwd, methods } },
    },
  };
}
