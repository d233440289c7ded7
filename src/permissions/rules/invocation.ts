import { ANY_ARGUMENTS, type Argument, isOption, programName } from './argument.ts';
import type { SimpleCommand } from './command-line.ts';
import type { Match } from './match.ts';
import { habitsOf, type ProgramHabits } from './programs.ts';

/** The single options in a word, each in its usual spelling: `-rf` gives `-r` and `-f`. */
export function optionsIn(word: string, { synonyms }: ProgramHabits): string[] {
  const letters = /^-(\w+)/.exec(word)?.[1];
  const options = letters ? [...letters].map((letter) => `-${letter}`) : [word];
  return options.map((option) => synonyms?.get(option) ?? option);
}

/** A command's arguments, sorted once for all the rules about its program. */
export class Invocation {
  readonly command: SimpleCommand;
  readonly operands: Argument[] = [];
  /** Positions in `operands` where the subcommand may be, and how sure that is. */
  readonly subcommands: { index: number; match: Match }[] = [];
  /** The options as written, and whatever is computed and so may be one. */
  readonly optionWords: Argument[] = [];
  readonly options = new Set<string>();
  /** What follows the `=` in options such as `--env=prod`. */
  readonly attachedValues: Argument[] = [];
  /** How many options follow the subcommand. */
  laterOptions = 0;

  constructor(command: SimpleCommand) {
    this.command = command;
    const habits = habitsOf(programName(command.program));
    let optionsEnded = false;
    let subcommandSeen = false;
    let openOption: string | undefined;
    for (const arg of command.args) {
      const option = openOption;
      openOption = undefined;
      if (arg.text === '--' && !optionsEnded) {
        optionsEnded = true;
      } else if (isOption(arg) && !optionsEnded) {
        this.#addOption(arg, habits);
        if (subcommandSeen) this.laterOptions += 1;
        if (!arg.text.includes('=')) openOption = arg.text;
      } else {
        if (arg.computed && !optionsEnded) this.optionWords.push(arg);
        const index = this.operands.push(arg) - 1;
        if (subcommandSeen) continue;
        // `+nightly` in `cargo +nightly publish` is an option in all but its first character.
        const isValue = arg.text.startsWith('+') || (option !== undefined && habits.valuedOptions?.has(option));
        if (!isValue) this.subcommands.push({ index, match: 'likely' });
        else if (arg.computed?.many) this.subcommands.push({ index, match: 'possible' });
        subcommandSeen = !isValue && !arg.computed && (option === undefined || habits.valuedOptions !== undefined);
      }
    }
  }

  /** The arguments from the subcommand on, or none if it is not certain which word that is. */
  get fromSubcommand(): readonly Argument[] {
    const [only, another] = this.subcommands;
    const subcommand = only && !another ? this.operands[only.index] : undefined;
    return subcommand ? this.command.args.slice(this.command.args.indexOf(subcommand)) : [];
  }

  #addOption(arg: Argument, habits: ProgramHabits): void {
    this.optionWords.push(arg);
    const known = arg.computed?.prefix ?? arg.text;
    const [name = known] = known.split('=', 1);
    if (name !== known) this.attachedValues.push(arg.computed ? ANY_ARGUMENTS : { text: known.slice(name.length + 1) });
    for (const option of [known, name, ...optionsIn(name, habits)]) this.options.add(option);
  }
}
