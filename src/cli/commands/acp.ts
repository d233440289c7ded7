import type { Command } from 'commander';
import { type TargetOptions, withTarget } from '../arguments.ts';

export function addAcpCommands(program: Command): void {
  withTarget(program.command('acp'))
    .description('Speak ACP on stdio, for an editor that launches an agent command.')
    .option('--join', 'put the editor in the shared session instead of a thread of its own')
    .action(async (options: TargetOptions & { join?: boolean }) => {
      const { serveStdio } = await import('../acp/stdio.ts');
      await serveStdio(options);
    });
}
