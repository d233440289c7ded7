import { Command } from 'commander';
import { VERSION } from '../protocol/version.ts';
import { addAcpCommands } from './commands/acp.ts';
import { addAuditCommands } from './commands/audit.ts';
import { addBackupCommands } from './commands/backup.ts';
import { addDaemonCommands } from './commands/daemon.ts';
import { addDoctorCommands } from './commands/doctor.ts';
import { addFleetCommands } from './commands/fleet.ts';
import { addPeopleCommands } from './commands/people.ts';
import { addSessionCommands } from './commands/sessions.ts';
import { addSettingsCommands } from './commands/settings.ts';
import { EXIT, reportFailures } from './output.ts';

const program = new Command('assent')
  .description('Runs a coding agent, shares its sessions, and decides who may approve what it asks to do.')
  .version(VERSION)
  .enablePositionalOptions()
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .addHelpText('after', '\nEach command has its own --help. To begin: assent demo, or assent serve in a project.')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.ok : EXIT.usage))
  .showHelpAfterError('Add --help for the usage.');

// Each of these only declares its commands. Their actions load what they need, so that every command starts quickly.
const GROUPS = {
  'Start:': [addDaemonCommands, addDoctorCommands],
  'Prompt and vote:': [addSessionCommands, addAcpCommands],
  'Policy and people:': [addSettingsCommands, addPeopleCommands],
  'Records:': [addAuditCommands, addBackupCommands],
  'Fleet:': [addFleetCommands],
};

for (const [heading, members] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const addCommands of members) addCommands(program);
}
program.commandsGroup('Help:').helpCommand('help [command]', 'Show the flags and examples of a command.');

reportFailures(program.parseAsync());
