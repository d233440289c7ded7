// The ACP shapes that Assent looks into. They are open, so that fields it does not know reach the other side intact.

export type JsonObject = Record<string, unknown>;

/** As the agent sent it: nothing has checked the types of these fields. */
export interface ToolCall extends JsonObject {
  toolCallId?: string;
  title?: string;
  kind?: string;
  status?: string;
  rawInput?: unknown;
  locations?: unknown;
  content?: unknown;
  _meta?: JsonObject | null;
}

export interface SessionUpdate extends JsonObject {
  sessionUpdate: string;
}

export interface ContentBlock extends JsonObject {
  type: string;
  text?: string | undefined;
}

export const ACP_VERSION = 1;

export const RPC = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  authRequired: -32000,
} as const;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const textOf = (blocks: readonly ContentBlock[]): string => blocks.map((block) => block.text ?? '').join('');

/** For a field that ought to be text. `String` throws on an object that has a `toString` field. */
export const stringOf = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));
