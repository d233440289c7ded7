import type { Command } from 'commander';
import { type TargetOptions, withTarget } from '../arguments.ts';
import type { ListOptions } from '../scripting/list.ts';
import type { PromptOptions } from '../scripting/prompt.ts';
import type { VoteOptions } from '../scripting/vote.ts';

const VOTE_EXITS = `
Exit codes: 0 decided, 7 recorded but more votes are needed, 6 already decided,
5 no such request, 4 not allowed to vote, 3 no daemon, 2 bad usage.`;

const PROMPT_EXAMPLES = `
Examples:
  assent prompt "Why does the build fail?"
  git diff | assent prompt --new "Review this:" -

Exit codes: 0 the turn ended, 8 it was cancelled or cut short, 1 it failed, 3 no daemon.`;

export function addSessionCommands(program: Command): void {
  const scriptable = (usage: string): Command =>
    withTarget(program.command(usage)).option('--json', 'print the result as JSON');

  withTarget(program.command('watch'))
    .description('Follow a session, prompt, and vote with one key.')
    .argument('[session]', 'its id, or the start of it (default: the shared session)')
    .option('--new', 'start a session of your own')
    .action(async (session: string | undefined, options: TargetOptions & { new?: boolean }) =>
      (await import('../watch/run.ts')).watch(session, options),
    );

  scriptable('sessions')
    .description('List the open sessions.')
    .option('--all', 'closed ones too')
    .action(async (options: ListOptions) => (await import('../scripting/list.ts')).listSessions(options));

  scriptable('pending')
    .description('List what is waiting for a decision, or show one request in full.')
    .argument('[request]', 'its id, or the start of it')
    .action(async (request: string | undefined, options: ListOptions) =>
      request === undefined
        ? (await import('../scripting/list.ts')).listPending(options)
        : (await import('../scripting/show.ts')).showRequest(request, options),
    );

  const voting = (verb: 'approve' | 'reject'): Command =>
    scriptable(verb)
      .argument('<request>', 'its id, or the start of it')
      .option('--comment <text>', 'a reason, for the other voters and the audit trail')
      .option('--option <id>', 'another of the agent’s options than the one that applies once')
      .addHelpText('after', VOTE_EXITS)
      .action(async (request: string, options: VoteOptions) =>
        (await import('../scripting/vote.ts')).vote(verb, request, options),
      );
  voting('approve')
    .description('Vote to allow a request once.')
    .option('--grant', 'also allow exactly this again in this session');
  voting('reject').description('Vote to reject a request.');

  scriptable('prompt')
    .description('Send a prompt, wait for the turn, and print the answer.')
    .argument('[text...]', 'the prompt; - or nothing stands for stdin')
    .option('--session <id>', 'its id, or the start of it (default: the shared session)')
    .option('--new', 'start a session of your own')
    .option('--no-wait', 'return once the prompt is queued')
    .option('--idempotency-key <key>', 'a second run with this key gives the first one’s answer')
    .addHelpText('after', PROMPT_EXAMPLES)
    .action(async (words: string[], options: PromptOptions) =>
      (await import('../scripting/prompt.ts')).prompt(words, options),
    );
}
