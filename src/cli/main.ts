import { Command } from 'commander';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { VERSION } from '../protocol/version.ts';
import { visible } from '../protocol/visible.ts';
import { addAcpCommands } from './commands/acp.ts';
import { addAdminCommands } from './commands/admin.ts';
import { addBackupCommands } from './commands/backup.ts';
import { addDaemonCommands } from './commands/daemon.ts';
import { addDoctorCommands } from './commands/doctor.ts';
import { addFleetCommands } from './commands/fleet.ts';
import { addSessionCommands } from './commands/sessions.ts';
import { EXIT, exitCodeOf } from './output.ts';

const program = new Command('assent')
  .description('Runs a coding agent, shares its sessions, and decides who may approve what it asks to do.')
  .version(VERSION)
  .enablePositionalOptions()
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.ok : EXIT.usage))
  .showHelpAfterError('Add --help for the usage.');

// Each of these only declares its commands. Their actions load what they need, so that every command starts quickly.
addDaemonCommands(program);
addSessionCommands(program);
addAdminCommands(program);
addAcpCommands(program);
addDoctorCommands(program);
addBackupCommands(program);
addFleetCommands(program);

// A reader that has had enough, such as `head`, is no failure, and neither is a terminal that was closed.
process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => {
  if (code !== 'EPIPE' && code !== 'EIO') process.exitCode = EXIT.failed;
});

program.parseAsync().catch((error: unknown) => {
  const code = error instanceof AssentError ? ` [${error.code}]` : '';
  process.stderr.write(`assent: ${visible(messageOf(error), { multiline: true })}${code}\n`);
  process.exitCode = exitCodeOf(error);
});
