import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import { messageOf } from '../protocol/errors.ts';
import type { Log } from '../protocol/log.ts';
import type { Exchange, HttpServer } from '../rest/server.ts';
import type { Sessions } from '../sessions/interface.ts';
import { Backlogs } from './backlog.ts';
import type { AcpOverHttp } from './http.ts';
import type { AcpOverWebSocket } from './websocket.ts';

const wantsAcpSocket = ({ url = '', headers }: IncomingMessage): boolean =>
  /^\/acp\/?(\?|$)/.test(url) && headers.upgrade?.toLowerCase() === 'websocket';

/**
 * Node gives every request with an Upgrade header to the upgrade listener, also the offer of HTTP/2 that Java's client
 * adds to ordinary calls. This hands such a request back without the header.
 */
function declineUpgrade(server: Server, request: IncomingMessage, socket: Socket, head: Buffer): void {
  const { method, url, httpVersion, rawHeaders } = request;
  const headers = rawHeaders.flatMap((name, index) =>
    index % 2 === 0 && name.toLowerCase() !== 'upgrade' ? `${name}: ${rawHeaders[index + 1]}\r\n` : [],
  );
  const start = Buffer.from(`${method} ${url} HTTP/${httpVersion}\r\n${headers.join('')}\r\n`, 'latin1');
  socket.unshift(Buffer.concat([start, head]));
  server.emit('encrypted' in socket ? 'secureConnection' : 'connection', socket);
}

/** Serves /acp, loading each transport on its first use. Returns what closes its connections. */
export function addAcp(server: HttpServer, sessions: Sessions, log: Log): () => void {
  const parts = [server.gate, sessions, new Backlogs(log), log] as const;
  let http: Promise<AcpOverHttp> | undefined;
  let webSocket: Promise<AcpOverWebSocket> | undefined;

  async function serve(exchange: Exchange): Promise<void> {
    http ??= import('./http.ts').then(({ AcpOverHttp }) => new AcpOverHttp(...parts));
    await (await http).serve(exchange);
  }
  for (const method of ['GET', 'POST', 'DELETE'] as const) server.route(`${method} /acp`, serve);

  server.raw.on('upgrade', async (request: IncomingMessage, socket: Socket, head: Buffer) => {
    if (!wantsAcpSocket(request)) return declineUpgrade(server.raw, request, socket, head);
    socket.on('error', () => socket.destroy());
    try {
      webSocket ??= import('./websocket.ts').then(({ AcpOverWebSocket }) => new AcpOverWebSocket(...parts));
      (await webSocket).upgrade(request, socket, head);
    } catch (error) {
      log('error', `A WebSocket upgrade failed: ${messageOf(error)}`);
      socket.destroy();
    }
  });

  return () => {
    for (const transport of [http, webSocket]) void transport?.then((loaded) => loaded.close());
  };
}
