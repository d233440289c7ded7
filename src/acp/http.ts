import type { IncomingMessage, ServerResponse } from 'node:http';
import { AssentError } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';
import { type Gate, headerOf } from '../rest/gate.ts';
import { readJson, sendJson } from '../rest/json.ts';
import type { Exchange } from '../rest/server.ts';
import type { Caller, Sessions } from '../sessions/interface.ts';
import type { Backlogs } from './backlog.ts';
import { optionsFor } from './connection.ts';
import { HttpConnection } from './http-connection.ts';
import { errorMessage, objectAt, ProtocolError, type RpcRequest, toIncoming } from './jsonrpc.ts';
import { INLINE_REPLY_MS } from './limits.ts';
import { callAs, type Deliver } from './peer.ts';
import { isQwenSdk } from './profile.ts';

const CONNECTION_HEADER = 'acp-connection-id';
const SESSION_HEADER = 'acp-session-id';

/** `@qwen-code/sdk` looks for these replies on the session's stream only, and for all others on the connection's. */
const ANSWERED_ON_SESSION_STREAM = new Set([
  'session/prompt',
  'session/cancel',
  'session/set_model',
  'session/set_mode',
  'session/set_config_option',
]);

/** The session on whose stream a reply goes, or undefined for the connection's own. `named` is from the header. */
function replyStream(connection: HttpConnection, { method, params }: RpcRequest, named?: string): string | undefined {
  // Two streams have no order between them, so the reply to a load follows its history where the client allows it.
  if (method === 'session/load') return named !== undefined && connection.carries(named) ? named : undefined;
  // A client that is not in the session may never open its stream, and must still learn why it was refused.
  const link = connection.acp.links.get(objectAt(params).sessionId);
  return ANSWERED_ON_SESSION_STREAM.has(method) ? link?.seat.sessionId : undefined;
}

function accept(response: ServerResponse): void {
  response.writeHead(202, { 'content-length': 0 }).end();
}

/**
 * `@qwen-code/sdk` starts to wait for a reply only after it has handled the 202, and hangs if the reply overtook that.
 * It also takes the reply in the response itself, which cannot be overtaken.
 */
function inlineIfQuick(response: ServerResponse, onStream: Deliver): Deliver {
  const timer = setTimeout(() => accept(response), INLINE_REPLY_MS).unref();
  return (json) => {
    clearTimeout(timer);
    if (response.headersSent) onStream(json);
    else response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' }).end(json);
  };
}

/** ACP over Streamable HTTP. */
export class AcpOverHttp {
  readonly #connections = new Map<string, HttpConnection>();

  constructor(
    private readonly gate: Gate,
    private readonly sessions: Sessions,
    private readonly backlogs: Backlogs,
    private readonly log: Log,
  ) {}

  async serve(exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    const caller = this.gate.callerOf(request);
    try {
      if (request.method === 'POST') await this.#post(exchange, caller);
      else if (request.method === 'GET') this.#get(exchange, caller);
      else {
        this.#find(request, caller).close();
        response.writeHead(202).end();
      }
    } catch (error) {
      if (!(error instanceof AssentError)) throw error;
      sendJson(response, error.status, errorMessage(error));
    }
  }

  close(): void {
    for (const connection of this.#connections.values()) connection.close();
  }

  /** A connection id is no credential: to anyone but the person who opened it, the connection does not exist. */
  #find(request: IncomingMessage, { principal }: Caller): HttpConnection {
    const id = headerOf(request, CONNECTION_HEADER);
    if (!id) throw new ProtocolError('Send `initialize` first, and then the Acp-Connection-Id that comes back.');
    const connection = this.#connections.get(id);
    const founder = connection?.founder.principal;
    if (!connection || founder?.person !== principal.person || founder.role !== principal.role) {
      throw new ProtocolError('There is no such connection, or it has expired. Send `initialize` again.', 404);
    }
    connection.touch();
    return connection;
  }

  #get({ request, response }: Exchange, caller: Caller): void {
    if (!request.headers.accept?.includes('text/event-stream')) {
      throw new ProtocolError('Send `Accept: text/event-stream`.', 406);
    }
    const connection = this.#find(request, caller);
    const after = headerOf(request, 'last-event-id');
    const cursor = after ? { after, epoch: headerOf(request, 'x-qwen-event-epoch') } : undefined;
    if (!response.destroyed) connection.openStream(response, caller, headerOf(request, SESSION_HEADER), cursor);
  }

  async #post(exchange: Exchange, caller: Caller): Promise<void> {
    const { request, response } = exchange;
    const message = toIncoming(await readJson(request, caller.principal.person));
    const isRequest = 'method' in message;
    if (isRequest && message.method === 'initialize') return this.#initialize(exchange, caller, message);
    const connection = this.#find(request, caller);
    const call = callAs(this.sessions, caller);
    if (!isRequest) {
      accept(response);
      return connection.acp.receive(message, call);
    }
    const { id, method, params } = message;
    const named = headerOf(request, SESSION_HEADER);
    const { sessionId = named } = objectAt(params);
    const isContradicted = named !== undefined && named !== sessionId;
    const stream = isContradicted ? undefined : replyStream(connection, message, named);
    let deliver: Deliver = (json) => connection.send([{ json }], stream);
    // A turn's end is seen only while its session's stream is open, and the client opens that after the 202.
    const needsStream = method === 'session/prompt' && stream !== undefined && !connection.carries(stream);
    if (connection.takesInlineReplies && id !== undefined && !needsStream) deliver = inlineIfQuick(response, deliver);
    else accept(response);

    if (!isContradicted) connection.acp.receive(message, call, deliver);
    else if (id !== undefined) {
      const error = new AssentError('invalid_request', 'Acp-Session-Id and params.sessionId name different sessions.');
      deliver(JSON.stringify(errorMessage(error, id)));
    }
  }

  async #initialize({ request, response }: Exchange, caller: Caller, { id, params }: RpcRequest): Promise<void> {
    if (id === undefined) throw new ProtocolError('`initialize` needs an id.');
    const forget = (): boolean => this.#connections.delete(connection.acp.id);
    const options = optionsFor(request.url, this.log);
    const connection = new HttpConnection(this.sessions, this.backlogs, caller, options, forget);
    connection.takesInlineReplies = isQwenSdk(params);
    this.#connections.set(connection.acp.id, connection);
    try {
      const result = await connection.acp.initialize(params, callAs(this.sessions, caller));
      sendJson(response, 200, { jsonrpc: '2.0', id, result }, { [CONNECTION_HEADER]: connection.acp.id });
    } catch (error) {
      connection.close();
      throw error;
    }
  }
}
