import { serveHub } from '../daemon/hub.ts';
import { LOGS, type LogFormat } from '../daemon/log.ts';
import type { HubOptions } from '../daemon/options.ts';
import { checkNodeName } from '../fleet/node/name.ts';
import { natsAccounts } from '../fleet/permissions.ts';
import { runService } from './service.ts';

export async function runHub({ logFormat, ...options }: HubOptions & { logFormat: LogFormat }): Promise<void> {
  const log = LOGS[logFormat];
  const { url } = await runService('hub', logFormat, () => serveHub({ ...options, log }));
  if (logFormat === 'json') log('info', 'Listening.', { url });
  else
    console.log(
      `The hub is listening on ${url}\nTo pair a browser, run with the same token: assent invite owner --url ${url}`,
    );
}

export function printNatsConfig(nodes: string[]): void {
  for (const node of nodes) checkNodeName(node);
  process.stdout.write(natsAccounts([...new Set(nodes)]));
}
