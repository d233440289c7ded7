import { isObject, type JsonObject } from '../../protocol/acp.ts';
import { AssentError, SessionNotFoundError } from '../../protocol/errors.ts';
import { id, type Operation } from '../../protocol/operations/define.ts';
import { OPERATIONS, type OperationName, type Output, type ParsedInput } from '../../protocol/operations/index.ts';
import type { Caller } from '../../sessions/interface.ts';
import { isInside } from '../../sessions/paths.ts';
import type { Fleet } from './fleet.ts';
import type { KnownNode } from './nodes.ts';

/** A read waits for no agent. Other calls can, or for a shell command. */
const READ_PATIENCE_MS = 20_000;

/** Has a node carry out a call. It learns who is calling, and never with what credential. */
export async function forward<Name extends OperationName>(
  fleet: Fleet,
  node: KnownNode,
  name: Name,
  { principal: { deviceId }, address, clientId, idempotencyKey, hangUp }: Caller,
  input: unknown,
  patienceMs = OPERATIONS[name].route.startsWith('GET') ? READ_PATIENCE_MS : undefined,
): Promise<Output<Name, JsonObject>> {
  const { output }: Operation = OPERATIONS[name];
  const order = { kind: 'operation', name, caller: { deviceId, address, clientId, idempotencyKey }, input } as const;
  await fleet.brief(node);
  const answer = await fleet.line.order(node, order, patienceMs, name === 'runShell' ? hangUp?.() : undefined);
  if (typeof output === 'object' && !output.safeParse(answer).success) {
    throw new AssentError('node_unavailable', `The node ${node.name} gave an answer that makes no sense.`);
  }
  return answer as Output<Name, JsonObject>;
}

/** The node of the session, or else of the request, that a call names. */
export async function nodeFor({ directory, nodes }: Fleet, input: unknown): Promise<KnownNode> {
  const given = isObject(input) ? input : {};
  const [named, requestId] = [given.sessionId, given.requestId].map((value) => id.safeParse(value).data);
  const sessionId = named ?? (requestId && (await directory.sessionOf(requestId)));
  if (requestId && !sessionId) {
    const message = 'There is no such request. GET /permissions lists those that are waiting.';
    throw new AssentError('unknown_request', message, { requestId });
  }
  const name = sessionId && (await directory.nodeOf(sessionId));
  if (!name) throw new SessionNotFoundError(sessionId ?? '');
  return nodes.require(name);
}

/** Where a new session goes. Every hub chooses alike, so clients of different hubs meet in one shared session. */
export function placeFor({ nodes, directory }: Fleet, input: Partial<ParsedInput<'createSession'>>): KnownNode {
  const { node, cwd, sessionScope } = input;
  if (node !== undefined) return nodes.require(node);
  const fitting = nodes.all.filter(({ workspace }) => cwd === undefined || isInside(workspace, cwd));
  if (fitting.length === 0 && nodes.all.length > 0) {
    const message = 'cwd is in no node’s workspace. `assent nodes` lists them.';
    throw new AssentError('workspace_mismatch', message, { requestedWorkspace: cwd });
  }
  const up = fitting.filter((candidate) => candidate.up);
  const shared = sessionScope === 'thread' ? [] : directory.sessions().filter((session) => session.shared);
  const oldestShared = shared.findLast((session) => up.some(({ name }) => name === session.node));
  const chosen = oldestShared?.node ?? (up[0] ?? fitting[0])?.name;
  if (chosen !== undefined) return nodes.require(chosen);
  throw new AssentError(
    'node_unavailable',
    'No node has joined. Start one with `assent serve --nats URL --node NAME`.',
  );
}
