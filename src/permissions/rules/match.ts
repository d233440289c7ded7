/**
 * How well a part of a request fits a rule.
 * - `exact`: it is what the rule says. Only this can allow.
 * - `same`: the rule is about it, but something is added, such as a folder before the program or options before the
 *   subcommand. The rule's policy stands in for the default only where no one vote could meet both.
 * - `likely`: it is another way of writing the same. Enough to deny.
 * - `possible`: it cannot be told apart. Never allowed and never denied: people decide.
 */
export type Match = 'exact' | 'same' | 'likely' | 'possible' | 'no';

const STRENGTH: Record<Match, number> = { no: 0, possible: 1, likely: 2, same: 3, exact: 4 };

export function weaker(a: Match, b: Match): Match {
  return STRENGTH[a] <= STRENGTH[b] ? a : b;
}

export function stronger(a: Match, b: Match): Match {
  return STRENGTH[a] >= STRENGTH[b] ? a : b;
}
