import { once } from 'node:events';
import { AcpConnection } from '../../acp/connection.ts';
import { corkUntilNextTick, type Wire } from '../../acp/peer.ts';
import { LineSplitter } from '../../agent/lines.ts';
import { AssentError } from '../../protocol/errors.ts';
import { MAX_BODY_BYTES } from '../../protocol/limits.ts';
import type { Log } from '../../protocol/log.ts';
import { visible } from '../../protocol/visible.ts';
import type { TargetOptions } from '../arguments.ts';
import { RemoteDaemon } from './remote-daemon.ts';

/** Runs the ACP connection in this process, so that it outlives the daemon's restarts. Ends when the editor goes. */
export async function serveStdio({ join = false, ...target }: TargetOptions & { join?: boolean }): Promise<void> {
  const { stdin, stdout, stderr } = process;
  const log: Log = (_level, message) => stderr.write(`assent: ${visible(message)}\n`);
  const daemon = new RemoteDaemon(target, log);
  const wire: Wire = {
    send(messages) {
      corkUntilNextTick(stdout);
      return stdout.write(messages.map(({ json }) => `${json}\n`).join(''));
    },
    carries: () => true,
  };
  const connection = new AcpConnection(wire, { log, join, spareShared: true });
  const splitter = new LineSplitter(MAX_BODY_BYTES);

  stdout.on('drain', () => connection.links.resume());
  stdin.on('data', (chunk: Buffer) => {
    const lines = splitter.push(chunk);
    for (const line of lines ?? []) if (line.trim()) connection.receiveText(line, daemon.call);
    if (lines) return;
    const error = new AssentError('body_too_large', `A message may be ${MAX_BODY_BYTES} bytes.`);
    connection.refuse(error);
    stdin.destroy(error);
  });
  const stop = (): void => void stdin.destroy();
  stdout.on('error', stop);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, stop);

  try {
    await Promise.race([once(stdin, 'end'), once(stdin, 'close')]);
  } finally {
    daemon.giveUp();
    await connection.close(daemon.call);
  }
}
