import type { Command } from 'commander';
import type { ServeOptions } from '../../daemon/options.ts';
import { withSetUp } from './daemon.ts';

const ABOUT = `
It starts an agent process of its own and sends it no prompt. A running daemon is left alone.
The exit code is 1 if a check fails, and 0 if there are at most warnings.`;

export function addDoctorCommands(program: Command): void {
  withSetUp(program.command('doctor'))
    .description('Check the settings, the state folder and the agent, and say how to mend what is wrong.')
    .option('--json', 'print the findings as JSON')
    .addHelpText('after', ABOUT)
    .action(async (agentCommand: string[], { json, ...options }: ServeOptions & { json?: boolean }) => {
      const { runDoctor } = await import('../doctor/run.ts');
      await runDoctor({ ...options, agentCommand }, json === true);
    });
}
