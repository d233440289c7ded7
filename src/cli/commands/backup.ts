import type { Command } from 'commander';
import type { TargetOptions } from '../arguments.ts';

/** These work on the state folder itself, so they take no --url. */
const withStateDir = (command: Command): Command =>
  command
    .option('--workspace <dir>', 'the state of this folder (default: the current one)')
    .option('--state-dir <dir>', 'the state folder, if the daemon is started with --state-dir');

export function addBackupCommands(program: Command): void {
  withStateDir(program.command('backup'))
    .description('Copy sessions, people and the audit trail to a file, also while the daemon runs.')
    .argument('<file>', 'a file that does not exist yet')
    .action(async (file: string, options: TargetOptions) =>
      (await import('../admin/backup.ts')).runBackup(file, options),
    );

  withStateDir(program.command('restore'))
    .description('Make a backup the store of a state folder that has none.')
    .argument('<file>', 'what `assent backup` wrote')
    .action(async (file: string, options: TargetOptions) =>
      (await import('../admin/backup.ts')).runRestore(file, options),
    );
}
