import { isObject, type JsonObject, RPC } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';

export type RpcId = string | number | null;

export interface RpcRequest {
  /** Undefined for a notification. */
  id: RpcId | undefined;
  method: string;
  params: unknown;
}

export interface RpcResponse {
  id: RpcId;
  failed: boolean;
  result: unknown;
}

export type Incoming = RpcRequest | RpcResponse;

/** Answers one request. Unlike a returned promise, it puts the answer at an exact place among a session's updates. */
export interface Reply {
  succeed(result: unknown): void;
  fail(error: unknown): void;
}

/** A fault in the use of the protocol itself, as opposed to a method's parameters. */
export class ProtocolError extends AssentError {
  constructor(
    message: string,
    private readonly httpStatus = 400,
    readonly id: RpcId = null,
  ) {
    super('invalid_request', message);
  }

  override get status(): number {
    return this.httpStatus;
  }

  override get rpcCode(): number {
    return RPC.invalidRequest;
  }
}

const isId = (id: unknown): id is RpcId => id === null || typeof id === 'string' || typeof id === 'number';

export function toIncoming(value: unknown): Incoming {
  if (Array.isArray(value)) throw new ProtocolError('Batches are not supported. Send one message at a time.', 501);
  const message = isObject(value) ? value : {};
  const { jsonrpc, id, method, params, result, error } = message;
  if (jsonrpc === '2.0') {
    if (typeof method === 'string' && (id === undefined || isId(id))) return { id, method, params };
    const isResponse = method === undefined && ('result' in message || 'error' in message);
    if (isResponse && isId(id)) return { id, result, failed: error !== undefined && error !== null };
  }
  const expected = 'Expected a JSON-RPC 2.0 message: `"jsonrpc": "2.0"` with a method, or with an id and its result.';
  throw new ProtocolError(expected, 400, isId(id) ? id : null);
}

export const encode = (message: JsonObject): string => JSON.stringify({ jsonrpc: '2.0', ...message });

export function errorMessage(error: AssentError, id = error instanceof ProtocolError ? error.id : null): JsonObject {
  const { error: message, ...data } = error.toJSON();
  return { jsonrpc: '2.0', id, error: { code: error.rpcCode, message, data: { ...data, httpStatus: error.status } } };
}

/** The object at a path of keys, or an empty one. */
export function objectAt(value: unknown, ...path: string[]): JsonObject {
  const found = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
  return isObject(found) ? found : {};
}
