import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { stalls } from './stalls.ts';

const HEARTBEAT_MS = 15_000;
/** How long an ended stream's last bytes may take to leave. */
const LINGER_MS = 5000;

/** A response of server-sent events. */
export class SseResponse {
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
      stalls.delete(response);
      handlers.drain();
    });
    response.on('close', () => {
      clearInterval(heartbeat);
      stalls.delete(response);
      handlers.close();
    });
  }

  /** Returns false when the socket is full. `drain` follows when it has room. */
  write(frames: Buffer | string): boolean {
    if (this.response.writableEnded || this.response.destroyed) return false;
    const hasRoom = this.response.write(frames);
    if (!hasRoom) stalls.add(this.response, typeof frames === 'string' ? { length: frames.length } : frames);
    return hasRoom;
  }

  end(): void {
    this.response.end();
    setTimeout(() => this.response.destroy(), LINGER_MS).unref();
  }

  /** Writing also finds a peer that vanished without closing: the system gives up on it and closes the socket. */
  #beat(): void {
    if (!stalls.has(this.response)) this.write(': heartbeat\n\n');
  }
}
