import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { parseJson } from '../protocol/json.ts';
import type { Log } from '../protocol/log.ts';
import type { OperationName } from '../protocol/operations/index.ts';
import {
  errorMessage,
  type Incoming,
  objectAt,
  ProtocolError,
  type Reply,
  type RpcId,
  type RpcRequest,
  toIncoming,
} from './jsonrpc.ts';
import { MAX_REQUESTS_IN_FLIGHT } from './limits.ts';
import { Links } from './links.ts';
import { initializeResult, inputFor, OPERATION_BY_METHOD, resultFor } from './methods.ts';
import type { Call, Deliver, Wire } from './peer.ts';
import { type Profile, profileOf } from './profile.ts';

/** Stands in for the client id on a session that was never joined, so that the daemon's checks run in their order. */
const NOT_ATTACHED = 'not-attached';

export interface ConnectionOptions {
  log: Log;
  /** Makes `session/new` join the shared session. */
  join: boolean;
  /** Makes `session/close` on the shared session only leave it, since editors send that when a tab is closed. */
  spareShared: boolean;
}

/** The options of a connection to `/acp` or `/acp?join`. */
export function optionsFor(url: string | undefined, log: Log): ConnectionOptions {
  const join = new URLSearchParams(url?.split('?')[1]).has('join');
  return { log, join, spareShared: join };
}

/** The agent's side of ACP for one client, whatever carries it. */
export class AcpConnection {
  readonly id = randomUUID();
  readonly links: Links;
  readonly #closing = new AbortController();
  #profile: Promise<Profile> | undefined;
  #inFlight = 0;

  constructor(
    private readonly wire: Wire,
    private readonly options: ConnectionOptions,
  ) {
    this.links = new Links(wire, this.#closing.signal);
    setMaxListeners(MAX_REQUESTS_IN_FLIGHT, this.#closing.signal);
  }

  receiveText(text: string, call: Call): void {
    try {
      this.receive(toIncoming(parseJson(text)), call);
    } catch (error) {
      this.refuse(error);
    }
  }

  /** `deliver` takes the reply, if that does not belong on the connection's own stream. */
  receive(message: Incoming, call: Call, deliver: Deliver = (json) => this.wire.send([{ json }])): void {
    if (this.#closing.signal.aborted) return;
    if (!('method' in message)) {
      for (const { asks } of this.links.all) asks.answer(message, call);
      return;
    }
    const reply = this.#replyTo(message.id, deliver);
    this.#serve(message, call, reply).catch(reply.fail);
  }

  /** Reports a fault that belongs to no request. */
  refuse(error: unknown): void {
    this.wire.send([{ json: JSON.stringify(errorMessage(this.#known(error))) }]);
  }

  async initialize(params: unknown, call: Call): Promise<JsonObject> {
    if (this.#profile) throw new ProtocolError('This connection is already initialized.');
    const facts = Promise.all([call('whoAmI', {}), call('capabilities', {})]);
    this.#profile = facts.then(([me]) => profileOf(me, objectAt(params)));
    try {
      await this.#profile;
      return initializeResult((await facts)[1], this.id);
    } catch (error) {
      this.#profile = undefined;
      throw error;
    }
  }

  async close(call: Call): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.links.all.map((link) => link.leave(call)));
  }

  #replyTo(id: RpcId | undefined, deliver: Deliver): Reply {
    let isOpen = true;
    this.#inFlight++;
    const finish = (message: JsonObject): void => {
      if (!isOpen) return;
      isOpen = false;
      this.#inFlight--;
      if (id !== undefined) deliver(JSON.stringify(message));
    };
    return {
      succeed: (result) => finish({ jsonrpc: '2.0', id, result: result ?? {} }),
      fail: (error) => finish(errorMessage(this.#known(error), id)),
    };
  }

  #known(error: unknown): AssentError {
    if (error instanceof AssentError) return inAcpTerms(error);
    this.options.log('error', `An ACP message failed: ${messageOf(error)}`, { stack: (error as Error).stack });
    return new AssentError('internal_error', 'Assent failed at this message. Its log has the details.');
  }

  async #serve({ method, params }: RpcRequest, call: Call, reply: Reply): Promise<void> {
    // A cancel ends requests, so a connection that is full needs it most.
    if (this.#inFlight > MAX_REQUESTS_IN_FLIGHT && method !== 'session/cancel') {
      const message = `${MAX_REQUESTS_IN_FLIGHT} requests of this connection are unanswered. Wait for some to end.`;
      throw new AssentError('limit_exceeded', message, { limit: MAX_REQUESTS_IN_FLIGHT });
    }
    if (method === 'initialize') return reply.succeed(await this.initialize(params, call));
    if (!this.#profile) {
      reply.fail(new ProtocolError('The first message must be `initialize`.'));
      return this.wire.onSkippedInitialize?.();
    }
    const profile = await this.#profile;
    const operation = OPERATION_BY_METHOD.get(method);
    if (!operation) throw new AssentError('route_not_found', `There is no method "${method.slice(0, 100)}".`);
    if (!isObject(params ?? {})) throw new AssentError('invalid_request', 'params: expected an object');
    const input = inputFor(operation, objectAt(params));

    if (operation === 'createSession' || operation === 'loadSession' || operation === 'resumeSession') {
      const way = operation === 'createSession' && this.options.join ? 'joinShared' : operation;
      return this.links.attach(way, input, profile, call, reply);
    }
    const link = this.links.get(input.sessionId);
    if (link && operation === 'prompt') return link.turns.prompt(input, call, reply);
    reply.succeed(resultFor(operation, await this.#perform(operation, input, call)));
  }

  async #perform(operation: OperationName, input: JsonObject, call: Call): Promise<unknown> {
    const { sessionId = operation === 'vote' ? await this.links.homeOf(input.requestId, call) : undefined } = input;
    const link = this.links.get(sessionId);
    const as = link?.seat.as ?? { clientId: sessionId === undefined ? undefined : NOT_ATTACHED };
    if (link && operation === 'vote') return link.asks.cast(input, call);
    if (link && operation === 'cancelTurn') await link.turns.submitted();
    const mayOnlyLeave = link && operation === 'closeSession' && this.options.spareShared;
    if (operation === 'detach' || (mayOnlyLeave && (await call('sessionStatus', input)).shared)) {
      if (!link) throw notInSession();
      return link.leave(call);
    }
    return call(operation, input, { ...as, signal: this.#closing.signal });
  }
}

const notInSession = (details?: JsonObject): AssentError =>
  new AssentError('invalid_client_id', 'This connection is not in that session. Load or resume it first.', details);

function inAcpTerms(error: AssentError): AssentError {
  if (error.code === 'token_required') return new AssentError('session_shell_disabled', error.message);
  return error.code === 'invalid_client_id' ? notInSession(error.details) : error;
}
