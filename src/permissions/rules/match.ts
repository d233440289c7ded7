/**
 * How well a part of a request fits a rule.
 * - `exact`: it is what the rule says. Only this can allow, or put the rule's policy in place of the default.
 * - `same`: it has the rule's words, with the program in another folder or options before the subcommand.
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
