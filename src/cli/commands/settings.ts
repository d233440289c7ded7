import type { Command } from 'commander';
import { repeatable, withTarget } from '../arguments.ts';

const SETTINGS_FLAG = ['--settings <file>', 'the settings file (default: ~/.config/assent/settings.json)'] as const;

const TEST_EXAMPLES = `
Examples:
  assent rules test 'npm test && git push'
  assent rules test --kind edit --path infra/main.tf`;

export function addSettingsCommands(program: Command): void {
  program
    .command('init')
    .description('Write commented starter settings. An existing file is never replaced.')
    .option('--team', 'for a team in which two people must agree, rather than for one person')
    .option(...SETTINGS_FLAG)
    .action(async (options) => (await import('../admin/settings.ts')).init(options));

  withTarget(program.command('reload'))
    .description('Make the daemon read its settings again. Invalid ones change nothing.')
    .option('--json', 'print JSON')
    .action(async (options) => (await import('../admin/settings.ts')).reload(options));

  program
    .command('rules')
    .description('Try out the rules in the settings.')
    .command('test')
    .description('Print the verdict on a request, and the rule that gives it. Nothing is run.')
    .argument('[command]', 'a command line, in quotes')
    .option('--kind <kind>', 'read, edit, delete, fetch… (default: execute for a command, edit for a path)')
    .option('--path <path>', 'a file that the request touches; repeatable', repeatable)
    .option('--workspace <dir>', 'the folder that the agent works in (default: this one)')
    .option(...SETTINGS_FLAG)
    .option('--json', 'print JSON')
    .addHelpText('after', TEST_EXAMPLES)
    .action(async (command, options) => (await import('../admin/rules.ts')).testRules(command, options));
}
