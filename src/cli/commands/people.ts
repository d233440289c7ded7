import { type Command, Option } from 'commander';
import { INVITABLE_ROLES } from '../../protocol/roles.ts';
import { durationArgument } from '../admin/time.ts';
import { withTarget } from '../arguments.ts';

const people = () => import('../admin/people.ts');
const grants = () => import('../admin/grants.ts');

const INVITE_EXAMPLES = `
Roles: a viewer watches, a requester also prompts, an approver also votes.

Examples:
  assent invite ana --role approver
  assent invite owner                        your own phone
  assent invite ci --role requester --bot`;

export function addPeopleCommands(program: Command): void {
  withTarget(program.command('invite'))
    .description('Print a single-use link for a new person, or for another device of someone.')
    .argument('<name>', 'whom to invite')
    .addOption(new Option('--role <role>', 'add a new person with this role').choices(INVITABLE_ROLES))
    .option('--expires <time>', 'how long the link works, up to 30d (default: 24h)', durationArgument)
    .addOption(new Option('--bot', 'print a token in place of a link').conflicts('expires'))
    .option('--json', 'print JSON')
    .addHelpText('after', INVITE_EXAMPLES)
    .action(async (name, options) => (await people()).invite(name, options));

  program
    .command('login')
    .description('Pair this terminal with a daemon, by an invitation link.')
    .argument('<link>', 'as `assent invite` printed it')
    .option('--device <label>', 'what to call this device (default: the name of the machine)')
    .option('--json', 'print JSON')
    .action(async (link, options) => (await people()).login(link, options));

  withTarget(program.command('people'))
    .description('List people, their devices and their open invitations.')
    .option('--json', 'print JSON')
    .action(async (options) => (await people()).listPeople(options));

  withTarget(program.command('revoke'))
    .description('Revoke a person, or one of their devices, at once.')
    .argument('<name>', 'whom to revoke')
    .option('--device <id>', 'only this device or unused link, as `assent people` lists it')
    .action(async (name, options) => (await people()).revoke(name, options));

  const group = program.command('grants').description('List or revoke what is allowed again without asking.');
  withTarget(group.command('list', { isDefault: true }))
    .description('List the grants in force.')
    .option('--session <id>', 'only those of the session whose id starts like this')
    .option('--json', 'print JSON')
    .action(async (options) => (await grants()).listGrants(options));
  withTarget(group.command('revoke'))
    .description('Revoke a grant, so that people are asked again.')
    .argument('<grant>', 'its id')
    .action(async (grantId, options) => (await grants()).revokeGrant(grantId, options));
}
