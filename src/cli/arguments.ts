import { type Command, InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected a whole number.');
}

export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export interface TargetOptions {
  url?: string;
  workspace?: string;
  stateDir?: string;
}

/** Adds the flags that say which daemon a command talks to. */
export const withTarget = (command: Command): Command =>
  command
    .option('--url <url>', 'a daemon elsewhere, with $ASSENT_TOKEN or an earlier login (default: $ASSENT_URL)')
    .option('--workspace <dir>', 'the daemon of this folder (default: the current one)')
    .option('--state-dir <dir>', 'the daemon that was started with this --state-dir');
