import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { AssentError } from '../protocol/errors.ts';
import { MAX_BODY_BYTES } from '../protocol/limits.ts';
import type { Log } from '../protocol/log.ts';
import { type Gate, headerOf } from '../rest/gate.ts';
import { sendError } from '../rest/json.ts';
import type { Caller, Sessions } from '../sessions/interface.ts';
import type { Backlogs } from './backlog.ts';
import { AcpConnection, type ConnectionOptions, optionsFor } from './connection.ts';
import { CLOSE_GRACE_MS, DEAD_AFTER_MS, MAX_UNSENT_BYTES, PING_INTERVAL_MS } from './limits.ts';
import { callAs, corkUntilNextTick, type Outgoing } from './peer.ts';
import { textFramesOf } from './text-frames.ts';

/** A page cannot set headers on a WebSocket, so it may offer its token as a subprotocol. */
const BEARER_PROTOCOL = 'qwen-bearer.';
const CLOSE = { goingAway: 1001, protocolError: 1002, policyViolation: 1008 };

function offeredToken(request: IncomingMessage): string | undefined {
  const protocols = headerOf(request, 'sec-websocket-protocol')?.split(/\s*,\s*/);
  const encoded = protocols?.find((name) => name.startsWith(BEARER_PROTOCOL))?.slice(BEARER_PROTOCOL.length);
  return encoded && Buffer.from(encoded, 'base64url').toString();
}

function hangUp(webSocket: WebSocket, code: number, reason: string): void {
  webSocket.close(code, reason);
  setTimeout(() => webSocket.terminate(), CLOSE_GRACE_MS).unref();
}

function dropWhenDead(webSocket: WebSocket, socket: Socket): void {
  const deadline = setTimeout(() => webSocket.terminate(), DEAD_AFTER_MS).unref();
  const pings = setInterval(() => webSocket.ping(), PING_INTERVAL_MS).unref();
  socket.on('data', () => deadline.refresh());
  webSocket.on('close', () => {
    clearTimeout(deadline);
    clearInterval(pings);
  });
}

/** While the socket is full only the latest ping is kept (RFC 6455, 5.5.3), so that pongs cannot pile up. */
function answerPings(webSocket: WebSocket, socket: Socket): void {
  let unanswered: Buffer | undefined;
  const answer = (): void => {
    if (!unanswered || socket.writableNeedDrain) return;
    webSocket.pong(unanswered);
    unanswered = undefined;
  };
  socket.prependListener('drain', answer);
  webSocket.on('ping', (data) => {
    unanswered = data;
    answer();
  });
}

/** ACP over WebSocket. */
export class AcpOverWebSocket {
  readonly #server = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_BODY_BYTES,
    autoPong: false,
    // One message for each turn of the event loop, so that a flood from one client delays no other.
    allowSynchronousEvents: false,
    handleProtocols: (offered) =>
      [...offered].find((name) => !name.startsWith(BEARER_PROTOCOL)) ?? [...offered][0] ?? false,
  });

  constructor(
    private readonly gate: Gate,
    private readonly sessions: Sessions,
    private readonly backlogs: Backlogs,
    private readonly log: Log,
  ) {}

  upgrade(request: IncomingMessage, socket: Socket, head: Buffer): void {
    if (socket.destroyed) return;
    try {
      this.gate.checkSite(request);
      const caller = this.gate.callerOf(request, offeredToken(request));
      let accepted: WebSocket | undefined;
      const onRevoked = (): void => accepted && hangUp(accepted, CLOSE.policyViolation, 'The credential was revoked.');
      socket.once('close', this.sessions.onRevoked(caller.principal, onRevoked));
      this.#server.handleUpgrade(request, socket, head, (webSocket) => {
        accepted = webSocket;
        this.#serve(webSocket, socket, caller, optionsFor(request.url, this.log));
      });
    } catch (error) {
      if (!(error instanceof AssentError)) throw error;
      const response = new ServerResponse(request);
      response.assignSocket(socket);
      sendError(response.setHeader('connection', 'close'), error);
      socket.destroySoon();
    }
  }

  close(): void {
    for (const webSocket of this.#server.clients) hangUp(webSocket, CLOSE.goingAway, 'The daemon is stopping.');
    this.#server.close();
  }

  #serve(webSocket: WebSocket, socket: Socket, caller: Caller, options: ConnectionOptions): void {
    const backlog = this.backlogs.open(caller.principal.person, () => webSocket.terminate());
    const send = (messages: readonly Outgoing[]): boolean => {
      if (socket.writableLength > MAX_UNSENT_BYTES) webSocket.terminate();
      if (webSocket.readyState !== webSocket.OPEN) return false;
      corkUntilNextTick(socket);
      const frames = textFramesOf(messages);
      const hasRoom = socket.write(frames);
      if (!hasRoom) backlog.add(frames);
      return hasRoom;
    };
    const call = callAs(this.sessions, caller);
    const onSkippedInitialize = (): void => hangUp(webSocket, CLOSE.protocolError, 'Send `initialize` first.');
    const connection = new AcpConnection({ send, carries: () => true, onSkippedInitialize }, options);
    socket.on('drain', backlog.clear).on('close', backlog.clear);
    socket.on('drain', () => connection.links.resume());
    webSocket.on('message', (data) => connection.receiveText(data.toString(), call));
    webSocket.on('close', () => void connection.close(call));
    // `ws` has sent the close code that names the fault, such as 1009 for a frame past the limit.
    webSocket.on('error', () => setTimeout(() => webSocket.terminate(), CLOSE_GRACE_MS).unref());
    answerPings(webSocket, socket);
    dropWhenDead(webSocket, socket);
  }
}
