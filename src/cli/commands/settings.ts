import type { Command } from 'commander';
import { repeatable, withTarget } from '../arguments.ts';

const SETTINGS_FLAG = ['--settings <file>', 'the settings file (default: ~/.config/assent/settings.json)'] as const;

const INIT_EXAMPLES = `
Examples:
  assent init                                    one person, on any of their devices
  assent init --team                             any two people, for everything
  assent init --team ana bo --only 'git push *'  these two, for a push`;

const TEST_EXAMPLES = `
Examples:
  assent rules test 'npm test && git push'
  assent rules test --kind edit --path infra/main.tf`;

export function addSettingsCommands(program: Command): void {
  program
    .command('init')
    .description('Write commented starter settings. Settings that you have edited are never replaced.')
    .option('--team [names...]', 'two people must agree: two of those named, or any two who may vote')
    .option('--only <command>', 'they must agree on this, and one answer decides the rest; repeatable', repeatable)
    .option(...SETTINGS_FLAG)
    .addHelpText('after', INIT_EXAMPLES)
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
