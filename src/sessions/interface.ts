import type { Principal } from '../identity/authenticator.ts';
import type { OperationName, Output } from '../protocol/operations/index.ts';
import type { EventBatch } from './events/batch.ts';

export type { Principal };

/** Who is calling and from where, as the transport saw it. */
export interface Caller {
  principal: Principal;
  address: string;
  /** Whether the call came straight from this machine. */
  loopback: boolean;
  /** As the client sent it, secret included. */
  clientId?: string | undefined;
  /** Set if a client that this call attaches ends with its connection, and so must not outlive the daemon. */
  transient?: boolean | undefined;
  idempotencyKey?: string | undefined;
  /** Aborts when the caller hangs up. A function, since few calls need a signal and making one is not free. */
  hangUp?: (() => AbortSignal) | undefined;
}

/** Where a transport wants events put. */
export interface Sink {
  /** Returns false when it is full. It gets nothing more until the subscription is resumed. */
  write(batch: EventBatch): boolean;
  end(): void;
}

export interface Subscription {
  resume(): void;
  close(): void;
}

/** A stream that the caller may read. It can write to the sink before `open` returns. */
export interface Feed {
  epoch: string;
  /** For a session followed without a cursor: the id that its live events come after. */
  lastEventId?: number | undefined;
  open(sink: Sink): Subscription;
}

/** All that a transport can do. */
export interface Sessions {
  authenticate(credential: string | undefined, address: string): Principal;
  /** Checks the credential, the role and the input, and answers only once the call's effects are stored. */
  call<Name extends OperationName>(name: Name, caller: Caller, input: unknown): Promise<Output<Name, Feed>>;
  /** For a connection that outlives a call. Feeds end by themselves. Returns what stops the watch. */
  onRevoked(principal: Principal, listener: () => void): () => void;
}
