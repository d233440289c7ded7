/** What is known about a program's arguments. Any other program is assumed to follow the usual conventions. */
export interface ProgramHabits {
  /** Options that mean the same, each mapped to one spelling. */
  synonyms?: ReadonlyMap<string, string>;
  /** The options before the subcommand that take the next word as their value. If absent, any of them may. */
  valuedOptions?: ReadonlySet<string>;
  /** It has no subcommands and treats each operand alike, so that more operands only do more of the same. */
  takesFiles?: boolean;
}

const FORCE = ['--force', '-f'] as const;
const RECURSIVE = ['--recursive', '-R'] as const;

const HABITS = new Map<string, ProgramHabits>([
  [
    'git',
    {
      synonyms: new Map([FORCE, ['--delete', '-d']]),
      valuedOptions: new Set('-C -c --git-dir --work-tree --namespace --config-env --attr-source'.split(' ')),
    },
  ],
  ...['rm', 'cp'].map(
    (name) => [name, { takesFiles: true, synonyms: new Map([FORCE, RECURSIVE, ['-r', '-R']]) }] as const,
  ),
  ...'mv ln chmod chown chgrp rmdir mkdir touch shred truncate tee cat head tail less dd kill'
    .split(' ')
    .map((name) => [name, { takesFiles: true, synonyms: new Map<string, string>([FORCE, RECURSIVE]) }] as const),
]);

export function habitsOf(program: string): ProgramHabits {
  return HABITS.get(program) ?? {};
}
