import { Command } from 'commander';
import { VERSION } from '../protocol/version.ts';
import { addAcpCommands } from './commands/acp.ts';
import { addAdminCommands } from './commands/admin.ts';
import { addBackupCommands } from './commands/backup.ts';
import { addDaemonCommands } from './commands/daemon.ts';
import { addDoctorCommands } from './commands/doctor.ts';
import { addFleetCommands } from './commands/fleet.ts';
import { addSessionCommands } from './commands/sessions.ts';
import { EXIT, reportFailures } from './output.ts';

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

reportFailures(program.parseAsync());
