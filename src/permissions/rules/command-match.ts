import { type Argument, couldMatch, isOption, programName } from './argument.ts';
import type { SimpleCommand } from './command-line.ts';
import { type Invocation, optionsIn } from './invocation.ts';
import { type Match, stronger, weaker } from './match.ts';
import type { CommandPattern } from './pattern.ts';
import { habitsOf, type ProgramHabits } from './programs.ts';
import { matchesWildcard, type Wildcard } from './wildcard.ts';

const SYSTEM_FOLDER = /^\/(usr\/(local\/)?|opt\/homebrew\/)?s?bin\//;
const PARENT_FOLDER = /(^|[/=])\.\.(\/|$)/;
/** `-rf` is two options and `-delete` is one. Only the length tells them apart. */
const MAX_BUNDLED_OPTIONS = 4;
/** Each position costs a pass over the arguments. */
const MAX_SUBCOMMAND_POSITIONS = 32;

/** A wildcard must not turn a file name into an option, or lead out of the folder that the pattern names. */
function fitsExactly(wanted: Wildcard, arg: Argument | undefined): boolean {
  if (!arg || arg.computed || !matchesWildcard(wanted, arg.text)) return false;
  return wanted.length === 1 || !(PARENT_FOLDER.test(arg.text) || (wanted[0] === '' && /^[-/]/.test(arg.text)));
}

function hasExactArguments(pattern: CommandPattern, args: readonly Argument[]): boolean {
  if (!pattern.open && args.length !== pattern.args.length) return false;
  return pattern.args.every((wanted, index) => fitsExactly(wanted, args[index]));
}

/** The test for `allow`: the same program, written the same way, with the same words in the same order. */
export function matchesWordForWord(pattern: CommandPattern, { program, args }: SimpleCommand): boolean {
  return program === pattern.program && hasExactArguments(pattern, args);
}

/** `./build/` and `build` are the same file. */
function tidyPath(text: string): string {
  if (!text.includes('/')) return text;
  const names = text.split('/').filter((name) => name !== '' && name !== '.');
  return (text.startsWith('/') ? '/' : '') + names.join('/') || '.';
}

/** `cat .e*` aims at `.env`. `cat "$file"` may hit it, as it may any file, which is no reason to deny it. */
function namesOperand(wanted: Wildcard, arg: Argument): boolean {
  if (arg.computed?.prefix || arg.computed?.suffix) return couldMatch(wanted, arg);
  if (wanted.length === 1) return tidyPath(wanted[0]) === tidyPath(arg.text);
  return matchesWildcard(wanted, arg.text) || matchesWildcard(wanted, tidyPath(arg.text));
}

interface WantedOption {
  word: Wildcard;
  /** The single options that together mean the same as `word`. */
  singles: readonly string[];
  /** Long options that mean the same, which programs accept in abbreviated form too. */
  longForms: readonly string[];
}

function wantedOption(word: Wildcard, habits: ProgramHabits): WantedOption {
  const text = word.join('*');
  const isBundle = /^-\w+$/.test(text) && text.length <= 1 + MAX_BUNDLED_OPTIONS && new Set(text).size === text.length;
  const singles = isBundle || text.startsWith('--') ? optionsIn(text, habits) : [text];
  const synonyms = [...(habits.synonyms ?? [])].filter(([, usual]) => singles.includes(usual)).map(([other]) => other);
  return { word, singles, longForms: [text, ...synonyms].filter((form) => form.startsWith('--')) };
}

function matchOption({ word, singles, longForms }: WantedOption, { options, optionWords }: Invocation): Match {
  if (singles.every((single) => options.has(single))) return 'likely';
  let best: Match = 'no';
  for (const arg of optionWords) {
    if (matchesWildcard(word, arg.text)) return 'likely';
    const mayBeIt = arg.computed
      ? couldMatch(word, arg) || singles.some((single) => couldMatch([single], arg))
      : longForms.some((form) => form.startsWith(arg.text) && !options.has(form));
    // `--option value` is written `--option=value` just as often.
    if (mayBeIt || (word[0].startsWith(`${arg.text}=`) && !arg.computed)) best = 'possible';
  }
  return best;
}

/** The test for `deny` and named policies: it recognises the same command however it is written. */
export class CommandRecogniser {
  readonly #pattern: CommandPattern;
  readonly #options: WantedOption[] = [];
  readonly #operands: Wildcard[] = [];
  readonly #subcommand: Wildcard | undefined;
  readonly #acceptsMore: boolean;

  constructor(pattern: CommandPattern) {
    this.#pattern = pattern;
    const habits = habitsOf(programName(pattern.program));
    for (const word of pattern.args) {
      if (word.join('*') === '--') continue;
      if (isOption({ text: word.join('*') })) this.#options.push(wantedOption(word, habits));
      else this.#operands.push(word);
    }
    const first = pattern.args[0];
    if (first && !habits.takesFiles && /^[a-z][\w:-]*$/.test(first[0])) this.#subcommand = this.#operands.shift();
    this.#acceptsMore = pattern.open || (habits.takesFiles === true && this.#operands.length > 0);
  }

  /** The invocation must be of a program with the same `programName` as the pattern's. */
  match(invocation: Invocation): Match {
    const { program, args } = invocation.command;
    let match = this.#matchOperands(invocation);
    for (const option of this.#options) {
      if (match !== 'no') match = weaker(match, matchOption(option, invocation));
    }
    if (hasExactArguments(this.#pattern, args)) {
      return [program, program.replace(SYSTEM_FOLDER, '')].includes(this.#pattern.program) ? 'exact' : 'same';
    }
    return match === 'likely' && hasExactArguments(this.#pattern, invocation.fromSubcommand) ? 'same' : match;
  }

  #matchOperands(invocation: Invocation): Match {
    if (!this.#subcommand) return this.#matchFrom(0, invocation, invocation.optionWords.length);
    if (invocation.subcommands.length > MAX_SUBCOMMAND_POSITIONS) return 'possible';
    let best: Match = 'no';
    for (const { index, match } of invocation.subcommands) {
      const arg = invocation.operands[index];
      if (!arg || !couldMatch(this.#subcommand, arg)) continue;
      const rest = this.#matchFrom(arg.computed?.many ? index : index + 1, invocation, invocation.laterOptions);
      best = stronger(best, weaker(namesOperand(this.#subcommand, arg) ? match : 'possible', rest));
      if (best === 'likely') break;
    }
    return best;
  }

  #matchFrom(start: number, invocation: Invocation, optionCount: number): Match {
    const { operands } = invocation;
    let match: Match = 'likely';
    let next = start;
    for (const wanted of this.#operands) {
      const sure = operands.findIndex((arg, at) => at >= next && namesOperand(wanted, arg));
      const index = sure >= 0 ? sure : operands.findIndex((arg, at) => at >= next && couldMatch(wanted, arg));
      if (sure < 0) match = 'possible';
      if (index >= 0) next = operands[index]?.computed?.many ? index : index + 1;
      else if (!invocation.attachedValues.some((value) => couldMatch(wanted, value))) return 'no';
    }
    if (this.#acceptsMore) return match;
    const certainOperands = operands.slice(start).filter((arg) => !arg.computed?.many).length;
    if (certainOperands > this.#operands.length) return 'no';
    return optionCount > this.#options.flatMap((option) => option.singles).length ? 'possible' : match;
  }
}
