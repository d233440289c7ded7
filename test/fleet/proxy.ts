import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Stands between a client and a loopback port. It keeps what the client is sent, and can cut the link on cue. */
export async function startProxy(target: number) {
  let cue: string | undefined;
  const server = createServer((client) => {
    const upstream = connect(target, '127.0.0.1');
    const cut = () => [client, upstream].map((socket) => socket.destroy());
    for (const socket of [client, upstream]) socket.on('error', cut).on('close', cut);
    upstream.on('data', (bytes) => {
      proxy.delivered += bytes;
      client.write(bytes);
    });
    client.on('data', (bytes) => {
      if (cue === undefined || !bytes.includes(cue) || !bytes.includes('.reply.')) return void upstream.write(bytes);
      cue = undefined;
      proxy.cuts++;
      cut();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const proxy = {
    port: (server.address() as AddressInfo).port,
    delivered: '',
    cuts: 0,
    /** Drops the next reply that holds this text, and the connection with it. */
    cutAt(text: string) {
      cue = text;
    },
    close: () => void server.close(),
  };
  onTestFinished(proxy.close);
  return proxy;
}
