import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';

const HEARTBEAT_MS = 15_000;
/** A reader that takes nothing for this long is dropped. It loses nothing, since it can come back with its cursor. */
const MAX_STALL_MS = 5 * 60_000;
/** How long an ended stream's last bytes may take to leave. */
const LINGER_MS = 5000;

/** A response of server-sent events. */
export class SseResponse {
  #stalledSince: number | undefined;

  constructor(
    private readonly response: ServerResponse,
    headers: OutgoingHttpHeaders,
    handlers: { drain(): void; close(): void },
  ) {
    // Unchunked, a batch goes to the socket as the one buffer that all its readers share.
    response.removeHeader('transfer-encoding');
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
      connection: 'close',
      ...headers,
    });
    response.write('retry: 3000\n\n');
    const heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    response.on('drain', () => {
      this.#stalledSince = undefined;
      handlers.drain();
    });
    response.on('close', () => {
      clearInterval(heartbeat);
      handlers.close();
    });
  }

  /** Returns false when the socket is full. `drain` follows when it has room. */
  write(frames: Buffer | string): boolean {
    if (this.response.writableEnded) return false;
    const hasRoom = this.response.write(frames);
    if (!hasRoom) this.#stalledSince ??= Date.now();
    return hasRoom;
  }

  end(): void {
    this.response.end();
    setTimeout(() => this.response.destroy(), LINGER_MS).unref();
  }

  /** Writing also finds a peer that vanished without closing: the system gives up on it and closes the socket. */
  #beat(): void {
    if (this.#stalledSince === undefined) this.write(': heartbeat\n\n');
    else if (Date.now() - this.#stalledSince > MAX_STALL_MS) this.response.destroy();
  }
}
