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

const program = new Command('assent')
  .description('Runs a coding agent, shares its sessions, and decides who may approve what it asks to do.')
  .version(VERSION)
  .enablePositionalOptions()
  .showHelpAfterError('Add --help for the usage.');

// Each of these only declares its commands. Their actions load what they need, so that every command starts quickly.
addDaemonCommands(program);
addSessionCommands(program);
addAdminCommands(program);
addAcpCommands(program);
addDoctorCommands(program);
addBackupCommands(program);
addFleetCommands(program);

program.parseAsync().catch((error: unknown) => {
  const code = error instanceof AssentError ? ` [${error.code}]` : '';
  process.stderr.write(`assent: ${visible(messageOf(error), { multiline: true })}${code}\n`);
  process.exitCode = 1;
});
