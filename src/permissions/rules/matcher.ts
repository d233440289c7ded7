import { CommandRecogniser, matchesWordForWord } from './command-match.ts';
import { type Match, weaker } from './match.ts';
import { type Part, worksOnFiles } from './parts.ts';
import { PathRecogniser } from './path-match.ts';
import { type CommandPattern, parseCommandPattern } from './pattern.ts';
import type { Rule } from './schema.ts';

export type Matcher = (part: Part, kind: string | undefined) => Match;

function commandMatcher(pattern: CommandPattern, allows: boolean): Matcher {
  if (allows) {
    return (part) => (part.type === 'command' && matchesWordForWord(pattern, part.invocation.command) ? 'exact' : 'no');
  }
  const recogniser = new CommandRecogniser(pattern);
  return (part) => {
    if (part.type === 'command') return recogniser.match(part.invocation);
    return part.type === 'unknown' && part.mayBe === 'command' ? 'possible' : 'no';
  };
}

function pathMatcher(source: string, ruleKind: Rule['kind']): Matcher {
  const recogniser = new PathRecogniser(source);
  return (part, kind) => {
    if (ruleKind !== undefined && ruleKind !== kind) return 'no';
    if (part.type !== 'path') return part.type === 'unknown' && part.mayBe === 'path' ? 'possible' : 'no';
    const match = recogniser.match(part.names, kind === 'delete' || kind === 'move');
    // Some other tool may do anything with the path that it is given, so a rule must name its kind to vouch for it.
    return ruleKind !== undefined || worksOnFiles(kind) ? match : weaker(match, 'same');
  };
}

export interface CompiledRule {
  match: Matcher;
  /** Present in a command rule, which must be shown no command of another program. */
  program?: string;
  /** How many arguments a command rule spells out before its first `*`. */
  fixedWords?: number;
}

export function compileRule({ kind, command, path, then }: Rule): CompiledRule {
  if (command !== undefined) {
    const pattern = parseCommandPattern(command);
    const firstStar = pattern.args.findIndex((word) => word.length > 1);
    const fixedWords = firstStar < 0 ? pattern.args.length : firstStar;
    return { match: commandMatcher(pattern, then === 'allow'), program: pattern.program, fixedWords };
  }
  if (path !== undefined) return { match: pathMatcher(path, kind) };
  return { match: (_part, actual) => (actual === kind ? 'exact' : 'no') };
}
