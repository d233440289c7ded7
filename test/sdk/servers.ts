import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Forwards to a port. The first time that `cut` returns text for a reply, it sends that instead and hangs up. */
export async function lossyProxy(port: number, cut: (reply: string) => string | undefined) {
  const proxy = { url: '', cuts: 0 };
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    near
      .on('error', () => {})
      .on('close', () => far.destroy())
      .pipe(far);
    far.on('error', () => {}).on('close', () => near.end());
    far.on('data', (reply) => {
      const part = proxy.cuts === 0 ? cut(reply.toString()) : undefined;
      if (part === undefined) return void near.write(reply);
      proxy.cuts++;
      near.end(part);
      far.destroy();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  proxy.url = `http://127.0.0.1:${server.address().port}`;
  return proxy;
}

/** Answers everything with a web page, and returns the headers of the requests that it gets. */
export async function recordingServer(port: number) {
  const seen = [];
  const server = createHttpServer((request, response) => {
    seen.push(request.headers);
    response.end('<h1>Hello</h1>');
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return seen;
}
