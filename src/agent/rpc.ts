import type { Readable, Writable } from 'node:stream';
import { isObject, type JsonObject, stringOf } from '../protocol/acp.ts';
import { parseJson } from '../protocol/json.ts';
import { MAX_AGENT_LINE_BYTES, MAX_UNREAD_ANSWER_BYTES } from '../protocol/limits.ts';
import { LineSplitter } from './lines.ts';

export type RpcId = string | number;

/** The other side answered a request with an error. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

export interface RpcHandlers {
  request(id: RpcId, method: string, params: JsonObject): void;
  notification(method: string, params: JsonObject): void;
  /** A line that is not JSON-RPC. Reading goes on. */
  junk(line: string): void;
  /** A line past the limit. Reading stops. */
  overflow(): void;
}

interface Call {
  resolve(result: JsonObject): void;
  reject(error: Error): void;
}

/** Some agents split lines at these, although JSON allows them in strings. */
const escapeSeparators = (json: string): string =>
  json.replace(/[\u2028\u2029]/g, (separator) => `\\u${separator.charCodeAt(0).toString(16)}`);

function parseMessage(line: string): JsonObject | undefined {
  // A failed parse costs many times a good one, so a flood of plain text would hold everyone up.
  if (!line.trimStart().startsWith('{')) return undefined;
  try {
    const message = parseJson(line);
    return isObject(message) ? message : undefined;
  } catch {
    return undefined;
  }
}

/** JSON-RPC over lines. It carries messages raw, since a typed layer would drop the fields that it does not know. */
export class RpcPeer {
  readonly #calls = new Map<unknown, Call>();
  #nextId = 0;
  #unreadAnswerBytes = 0;
  #closedWith: Error | undefined;

  constructor(
    input: Readable,
    private readonly output: Writable,
    private readonly handlers: RpcHandlers,
  ) {
    const splitter = new LineSplitter(MAX_AGENT_LINE_BYTES);
    input.on('data', (chunk: Buffer) => {
      if (this.#closedWith) return;
      const lines = splitter.push(chunk);
      if (!lines) handlers.overflow();
      for (const line of lines ?? []) {
        try {
          this.#receive(line);
        } catch {
          // A message of a shape that nothing expects must not take the daemon down.
          handlers.junk(line);
        }
      }
    });
  }

  /** Whether the other side goes on asking without reading the answers. */
  get deaf(): boolean {
    return this.#unreadAnswerBytes > MAX_UNREAD_ANSWER_BYTES;
  }

  /** `onResult` runs before any later message is handled, which the promise's callbacks do not. */
  request(method: string, params: JsonObject, onResult?: (result: JsonObject) => void): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      if (this.#closedWith) return reject(this.#closedWith);
      const id = this.#nextId++;
      const accept = (result: JsonObject): void => {
        onResult?.(result);
        resolve(result);
      };
      this.#calls.set(id, { resolve: accept, reject });
      this.#send({ jsonrpc: '2.0', id, method, params });
    });
  }

  notify(method: string, params: JsonObject): void {
    this.#send({ jsonrpc: '2.0', method, params });
  }

  reply(id: RpcId, result: JsonObject): void {
    this.#send({ jsonrpc: '2.0', id, result });
  }

  refuse(id: RpcId, code: number, message: string): void {
    this.#send({ jsonrpc: '2.0', id, error: { code, message } });
  }

  /** Stops reading and writing, and fails every open call with `error`. */
  close(error: Error): void {
    this.#closedWith ??= error;
    for (const call of this.#calls.values()) call.reject(error);
    this.#calls.clear();
  }

  #send(message: JsonObject): void {
    if (this.#closedWith) return;
    // The answers of one commit leave in one system call.
    if (this.output.writableCorked === 0) {
      this.output.cork();
      queueMicrotask(() => this.output.uncork());
    }
    const line = `${escapeSeparators(JSON.stringify(message))}\n`;
    const answerBytes = message.method === undefined ? line.length : 0;
    this.#unreadAnswerBytes += answerBytes;
    this.output.write(line, () => {
      this.#unreadAnswerBytes -= answerBytes;
    });
  }

  #receive(line: string): void {
    if (this.#closedWith) return;
    const message = parseMessage(line);
    const { id, method, params } = message ?? {};
    if (typeof method === 'string') {
      const given = isObject(params) ? params : {};
      if (typeof id === 'string' || typeof id === 'number') this.handlers.request(id, method, given);
      else this.handlers.notification(method, given);
    } else if (message && this.#calls.has(id)) this.#settle(message);
    else if (line.trim() !== '') this.handlers.junk(line);
  }

  #settle({ id, result, error }: JsonObject): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (isObject(error)) call?.reject(new RpcError(Number(stringOf(error.code)), stringOf(error.message), error.data));
    else call?.resolve(isObject(result) ? result : {});
  }
}
