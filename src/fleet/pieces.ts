import { MAX_AGENT_LINE_BYTES } from '../protocol/limits.ts';
import type { Nats } from './connection.ts';

/** Well under the 1 MiB that NATS takes by default. */
export const PIECE_BYTES = 512 * 1024;
export const MAX_MESSAGE_BYTES = 4 * MAX_AGENT_LINE_BYTES;
const MAX_UNFINISHED = 64;

export interface Message {
  /** Ties a reply to its call. */
  id: string;
  /** One word about the body. */
  label: string;
  body: Buffer;
}

export function* split(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at === 0 || at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
}

/** Sends a message of any size, as pieces that each start with a line of their own. */
export function sendMessage(nats: Nats, subject: string, { id, label, body }: Message): void {
  let offset = 0;
  for (const piece of split(body)) {
    nats.publish(subject, Buffer.concat([Buffer.from(`${id} ${label} ${offset} ${body.length}\n`), piece]));
    offset += piece.length;
  }
}

/** Joins pieces again. A subject has one sender, whose pieces come in a row; a message with one missing is dropped. */
export class Joiner {
  readonly #unfinished = new Map<string, { id: string; pieces: Buffer[]; length: number }>();

  push(subject: string, payload: Buffer): Message | undefined {
    const lineEnd = payload.indexOf('\n');
    const [id = '', label = '', offset, total] = payload.toString('latin1', 0, lineEnd).split(' ');
    const piece = payload.subarray(lineEnd + 1);
    const partial = offset === '0' ? { id, pieces: [], length: 0 } : this.#unfinished.get(subject);
    this.#unfinished.delete(subject);
    if (partial?.id !== id || partial.length !== Number(offset) || !(Number(total) <= MAX_MESSAGE_BYTES))
      return undefined;
    partial.pieces.push(piece);
    partial.length += piece.length;
    if (partial.length >= Number(total))
      return { id, label, body: offset === '0' ? piece : Buffer.concat(partial.pieces) };
    if (piece.length !== PIECE_BYTES) return undefined;
    if (this.#unfinished.size >= MAX_UNFINISHED) this.#unfinished.clear();
    this.#unfinished.set(subject, partial);
    return undefined;
  }
}
