import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { SseResponse } from '../rest/sse.ts';
import type { Caller, Sessions } from '../sessions/interface.ts';
import type { Backlog, Backlogs } from './backlog.ts';
import { AcpConnection, type ConnectionOptions } from './connection.ts';
import {
  DEAD_AFTER_MS,
  MAX_UNSENT_BYTES,
  MAX_WAITING_LENGTH,
  MAX_WAITING_MESSAGES,
  UNUSED_AFTER_MS,
} from './limits.ts';
import { callAs, type Outgoing, oncePerObject, type Wire } from './peer.ts';
import type { Cursor } from './session-link.ts';

const framesOf = oncePerObject((messages: readonly Outgoing[]): Buffer => {
  const frame = ({ json, eventId }: Outgoing): string =>
    `${eventId === undefined ? '' : `id: ${eventId}\n`}data: ${json}\n\n`;
  return Buffer.from(messages.map(frame).join(''));
});

interface Stream {
  sse: SseResponse;
  response: ServerResponse;
  backlog: Backlog;
}

function write({ sse, response, backlog }: Stream, frames: Buffer): boolean {
  const hasRoom = sse.write(frames);
  if (!hasRoom && !response.destroyed) backlog.add(frames);
  return hasRoom;
}

/** A Streamable HTTP connection: a stream of its own and one for each session, any of which may come and go. */
export class HttpConnection implements Wire {
  readonly acp: AcpConnection;
  /** Whether the client takes a reply in the response to its POST. */
  takesInlineReplies = false;
  /** By session. The connection's own is under `undefined`. */
  readonly #streams = new Map<string | undefined, Stream>();
  readonly #waiting: { sessionId: string | undefined; frames: Buffer }[] = [];
  readonly #waitingBacklog: Backlog;
  #expiry: NodeJS.Timeout | undefined;
  #closed = false;
  readonly #stopWatching: () => void;

  constructor(
    private readonly sessions: Sessions,
    private readonly backlogs: Backlogs,
    readonly founder: Caller,
    options: ConnectionOptions,
    private readonly onClose: () => void,
  ) {
    this.acp = new AcpConnection(this, options);
    this.#waitingBacklog = backlogs.open(founder.principal.person, () => this.close());
    this.#stopWatching = sessions.onRevoked(founder.principal, () => this.close());
    this.touch();
  }

  carries(sessionId: string): boolean {
    return this.#streams.has(sessionId);
  }

  send(messages: readonly Outgoing[], sessionId?: string): boolean {
    return this.#sendFrames(framesOf(messages), sessionId);
  }

  /** Takes the place of any earlier stream of that session, whose reader may have vanished without a word. */
  openStream(response: ServerResponse, caller: Caller, sessionId: string | undefined, cursor?: Cursor): void {
    const stopWatching = this.sessions.onRevoked(caller.principal, () => this.close());
    const link = this.acp.links.get(sessionId);
    const headers: OutgoingHttpHeaders = link ? { 'x-qwen-event-epoch': link.seat.attachment.eventEpoch } : {};
    const backlog = this.backlogs.open(caller.principal.person, () => {
      response.destroy();
      this.close();
    });
    response.on('drain', backlog.clear).on('close', backlog.clear);
    const sse = new SseResponse(response, headers, {
      drain: () => this.acp.links.get(sessionId)?.resume(),
      close: () => {
        stopWatching();
        if (this.#streams.get(sessionId)?.sse !== sse) return;
        this.#streams.delete(sessionId);
        this.acp.links.get(sessionId)?.pause();
        this.touch();
      },
    });
    this.#streams.get(sessionId)?.sse.end();
    this.#streams.set(sessionId, { sse, response, backlog });
    // What belongs on another stream goes back to waiting.
    this.#waitingBacklog.clear();
    for (const held of this.#waiting.splice(0)) this.#sendFrames(held.frames, held.sessionId);
    if (this.#closed) return;
    if (link && cursor) link.cursor = cursor;
    void link?.follow(callAs(this.sessions, caller));
  }

  /** Notes a sign of life. An open stream is one too, for as long as its heartbeats get through. */
  touch(): void {
    clearTimeout(this.#expiry);
    if (this.#closed) return;
    const expire = (limit: number): void => {
      if (this.#streams.size > 0) return;
      if (limit === UNUSED_AFTER_MS || this.acp.links.all.length > 0) this.close();
      else this.#expiry = setTimeout(expire, UNUSED_AFTER_MS - limit, UNUSED_AFTER_MS).unref();
    };
    this.#expiry = setTimeout(expire, DEAD_AFTER_MS, DEAD_AFTER_MS).unref();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    clearTimeout(this.#expiry);
    this.#stopWatching();
    this.onClose();
    this.#waiting.length = 0;
    this.#waitingBacklog.clear();
    for (const { sse } of this.#streams.values()) sse.end();
    void this.acp.close(callAs(this.sessions, this.founder));
  }

  #sendFrames(frames: Buffer, sessionId: string | undefined): boolean {
    if (this.#closed) return false;
    const stream = this.#streams.get(sessionId);
    if (!stream) this.#hold(sessionId, frames);
    else if (stream.response.writableLength > MAX_UNSENT_BYTES) this.close();
    else return write(stream, frames);
    return false;
  }

  #hold(sessionId: string | undefined, frames: Buffer): void {
    const length = this.#waiting.reduce((sum, held) => sum + held.frames.length, 0);
    if (this.#waiting.length >= MAX_WAITING_MESSAGES || length > MAX_WAITING_LENGTH) this.close();
    else {
      this.#waiting.push({ sessionId, frames });
      this.#waitingBacklog.add(frames);
    }
  }
}
