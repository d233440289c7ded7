import { LOGS, type LogFormat } from '../../daemon/log.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';

const EXIT_GRACE_MS = 200;

interface Service {
  reload(): Promise<void>;
  close(): Promise<void>;
}

/** Stops the service on the first signal, and the process on the second. */
export function closeOnSignals(close: () => Promise<void>): void {
  let stopping = false;
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      if (stopping) process.exit(1);
      stopping = true;
      void close().then(() => process.exit(0));
    });
  }
}

/** Makes this process a daemon or a hub, which signals stop and reload. */
export async function runService<Started extends Service>(
  command: string,
  logFormat: LogFormat,
  start: () => Promise<Started>,
): Promise<Started> {
  const log = LOGS[logFormat];
  // The title replaces the arguments in the process list, where the agent or another user could read a secret.
  if (process.argv.some((argument) => /^--(token|nats)(=|$)/.test(argument))) process.title = `assent ${command}`;
  // A closed terminal or log pipe must not take the service down with it.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const service = await start().catch((error: unknown) => {
    // The NATS client leaves its socket open when it gives up on a server that never spoke.
    setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();
    if (logFormat === 'text') throw error;
    log('error', messageOf(error), { code: error instanceof AssentError ? error.code : undefined });
    process.exit(1);
  });
  closeOnSignals(() => {
    log('info', 'Stopping.');
    return service.close();
  });
  process.on('SIGHUP', () => {
    service.reload().then(
      () => log('info', 'The settings were reloaded.'),
      (error: unknown) => log('error', `The old settings stay in force. ${messageOf(error)}`),
    );
  });
  return service;
}
