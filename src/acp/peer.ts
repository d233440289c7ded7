// The two things that a connection needs from whatever carries it: HTTP, a WebSocket, or the stdio of `assent acp`.

import type { Writable } from 'node:stream';
import type { OperationName, Output } from '../protocol/operations/index.ts';
import type { Caller, Feed, Sessions } from '../sessions/interface.ts';

export interface CallOptions {
  clientId?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** Calls the daemon with the credential and address of whoever sent one message. */
export type Call = <Name extends OperationName>(
  name: Name,
  input: object,
  options?: CallOptions,
) => Promise<Output<Name, Feed>>;

export interface Outgoing {
  json: string;
  /** The id of the session event that it stands for. */
  eventId?: number | undefined;
}

export type Deliver = (json: string) => void;

export interface Wire {
  /** With no `sessionId`, on the connection's own stream. Returns false when full; `resume` the connection on drain. */
  send(messages: readonly Outgoing[], sessionId?: string): boolean;
  /** Whether the client is reading that session's messages. */
  carries(sessionId: string): boolean;
  /** Called once a client that began with another method has been sent its error. */
  onSkippedInitialize?(): void;
}

export function callAs(sessions: Sessions, sender: Caller): Call {
  const caller = { ...sender, transient: true, idempotencyKey: undefined };
  return (name, input, { clientId, signal } = {}) =>
    sessions.call(name, { ...caller, clientId, hangUp: signal && (() => signal) }, input);
}

/** If this fails, the daemon is stopping or the credential is revoked, and the client goes by itself. */
export const detach = (call: Call, sessionId: string, as: CallOptions): Promise<void> =>
  call('detach', { sessionId }, as).catch(() => {});

/**
 * Keeps the result on the argument, so that all readers of a batch share the work. In a WeakMap every result would
 * outlive a collection or two, and copying them takes as long as making them.
 */
export function oncePerObject<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const slot = Symbol();
  return (key: Key & { [slot]?: Value }) => {
    key[slot] ??= compute(key);
    return key[slot];
  };
}

/** Lets all that is written in this tick leave in one system call. */
export function corkUntilNextTick(stream: Writable): void {
  if (stream.writableCorked) return;
  stream.cork();
  process.nextTick(() => stream.uncork());
}
