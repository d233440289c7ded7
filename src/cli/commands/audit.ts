import { type Command, InvalidArgumentError, Option } from 'commander';
import type { RecordedHead } from '../../store/audit-chain.ts';
import { instantArgument } from '../admin/time.ts';
import { wholeNumber, withTarget } from '../arguments.ts';

const NODE_FLAG = ['--node <name>', 'in a fleet, the node whose trail to read'] as const;

const AUDIT_EXAMPLES = `
Examples:
  assent audit --person ana --since 2h
  assent audit --type decision --outcome rejected
  assent audit --format jsonl > trail.jsonl
  assent audit verify trail.jsonl --head 1042:9f86d081…`;

function recordedHead(text: string): RecordedHead {
  const [, seq, hash] = /^(?:([1-9]\d*):)?([\da-f]{64})$/.exec(text.trim().toLowerCase()) ?? [];
  if (hash) return { seq: seq === undefined ? undefined : Number(seq), hash };
  throw new InvalidArgumentError(
    'Expected NUMBER:HASH, as `assent audit verify` prints it, or the 64 digits of a hash.',
  );
}

export function addAuditCommands(program: Command): void {
  const audit = withTarget(program.command('audit'))
    .description('Read, export or verify the audit trail.')
    .option('--person <name>', 'what they did, and the decisions that they voted in')
    .option('--session <id>', 'a session, by its whole id or the 8 characters shown')
    .option('--request <id>', 'a request, by its whole id or the 8 characters shown')
    .option('--type <type>', 'such as request, vote, decision, refusal or shell')
    .option('--outcome <outcome>', 'allowed, rejected, cancelled, refused or unasked')
    .option('--since <time>', 'a time ago such as 2h, or a date such as 2030-01-31T09:00', instantArgument)
    .option('--until <time>', 'the same, for the end', instantArgument)
    .option('--limit <n>', 'only the newest so many; 0 for all (default: 50 as text, all in an export)', wholeNumber)
    .addOption(new Option('--format <format>', 'how to print it').choices(['text', 'jsonl', 'csv']).default('text'))
    .addOption(new Option('--json', 'short for --format jsonl').implies({ format: 'jsonl' }))
    .option(...NODE_FLAG)
    .addHelpText('after', AUDIT_EXAMPLES)
    .action(async (options) => (await import('../admin/audit.ts')).showAudit(options));

  withTarget(audit.command('verify'))
    .description('Check the hash chain, and name the first entry that was changed, removed or reordered.')
    .argument('[file]', 'a JSON Lines export, a store or a state folder (default: the trail of this folder’s daemon)')
    .option('--head <head>', 'a head recorded earlier, which the trail must still contain', recordedHead)
    .option(...NODE_FLAG)
    .option('--json', 'print JSON')
    .action(async (file, _options, command: Command) =>
      (await import('../admin/verify.ts')).verify(file, command.optsWithGlobals()),
    );
}
