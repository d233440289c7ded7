import type { Command } from 'commander';
import type { LogFormat } from '../../daemon/log.ts';
import type { HubOptions } from '../../daemon/options.ts';
import { type TargetOptions, withTarget } from '../arguments.ts';
import { withListening } from './daemon.ts';

export function addFleetCommands(program: Command): void {
  const hub = program
    .command('hub')
    .description('Serve the sessions, people and audit trails of a fleet of daemons.')
    .option('--nats <url>', 'nats://hub:PASSWORD@HOST:4222, more servers after commas (default: $ASSENT_NATS)')
    .option('--token <token>', 'the owner token, the same on every hub (default: $ASSENT_TOKEN)')
    .option('--settings <file>', 'notifications, the same on every hub');
  withListening(hub).action(async (options: HubOptions & { logFormat: LogFormat }) => {
    await (await import('../serving/hub.ts')).runHub(options);
  });

  withTarget(program.command('nodes'))
    .description('List the nodes of a fleet, and which are up.')
    .option('--json', 'print JSON')
    .action(async (options: TargetOptions & { json?: boolean }) => {
      await (await import('../admin/nodes.ts')).listNodes(options);
    });

  program
    .command('nats-config')
    .description('Print the NATS accounts and permissions for a fleet with these nodes.')
    .argument('<node...>')
    .action(async (nodes: string[]) => {
      (await import('../serving/hub.ts')).printNatsConfig(nodes);
    });
}
