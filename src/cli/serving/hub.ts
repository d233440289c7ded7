import { serveHub } from '../../daemon/hub.ts';
import { LOGS, type LogFormat } from '../../daemon/log.ts';
import type { HubOptions } from '../../daemon/options.ts';
import { checkNodeName } from '../../fleet/node/name.ts';
import { natsAccounts } from '../../fleet/permissions.ts';
import { messageOf } from '../../protocol/errors.ts';
import { printNextSteps } from './next-steps.ts';
import { runService } from './service.ts';

export async function runHub({ logFormat, ...options }: HubOptions & { logFormat: LogFormat }): Promise<void> {
  const log = LOGS[logFormat];
  const hub = await runService('hub', logFormat, () => serveHub({ ...options, log }));
  const { url } = hub;
  if (logFormat === 'json') return log('info', 'Listening.', { url });
  console.log(`The hub is listening on ${url}\nCommands need its --url, and the owner token in ASSENT_TOKEN.`);
  await printNextSteps(hub, ` --url ${url}`).catch((error: unknown) =>
    log('warn', `No link could be made. ${messageOf(error)}`),
  );
}

export function printNatsConfig(nodes: string[]): void {
  for (const node of nodes) checkNodeName(node);
  process.stdout.write(natsAccounts([...new Set(nodes)]));
}
