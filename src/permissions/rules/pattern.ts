import { splitAtStars, type Wildcard } from './wildcard.ts';

/** A rule's `command` or `path` is malformed. The message says how to mend it. */
export class PatternError extends Error {
  override readonly name = 'PatternError';
}

export interface CommandPattern {
  program: string;
  args: readonly Wildcard[];
  /** The pattern ends in a lone `*`: any further arguments, or none. */
  open: boolean;
}

export const ANY_DEPTH = '**';

export interface PathPattern {
  absolute: boolean;
  segments: readonly (Wildcard | typeof ANY_DEPTH)[];
}

const TOKEN = /(?<blank>[ \t]+)|'(?<single>[^']*)'|"(?<double>[^"]*)"|\\(?<escaped>.)|(?<bare>.)/gsu;
const SHELL_SYNTAX = '|&;<>()$`\n\r';

function splitIntoWords(source: string): Wildcard[] {
  const words: Wildcard[] = [];
  let word: [string, ...string[]] | undefined;
  for (const { groups = {} } of source.matchAll(TOKEN)) {
    const { blank, single, double, escaped, bare } = groups;
    if (blank) {
      word = undefined;
      continue;
    }
    if (bare && `'"\\`.includes(bare)) throw new PatternError(`it has an unfinished ${bare}`);
    if (bare && SHELL_SYNTAX.includes(bare)) {
      throw new PatternError(
        `it must be one simple command: write a rule for each command, or quote ${JSON.stringify(bare)} to match it as text`,
      );
    }
    if (!word) {
      word = [''];
      words.push(word);
    }
    if (bare === '*') word.push('');
    else word[word.length - 1] += single ?? double ?? escaped ?? bare ?? '';
  }
  return words;
}

/** @throws PatternError */
export function parseCommandPattern(source: string): CommandPattern {
  const [name, ...args] = splitIntoWords(source);
  if (name && name.length > 1) {
    throw new PatternError('a program name cannot contain *; "kind": "execute" matches every command');
  }
  if (!name?.[0]) throw new PatternError('it must start with a program name, as in "npm test *"');
  if (/^\w+=/.test(name[0])) throw new PatternError('it must start with a program name, not an assignment');
  const last = args.at(-1);
  const open = last?.length === 2 && last.join('') === '';
  return { program: name[0], args: open ? args.slice(0, -1) : args, open };
}

/** @throws PatternError */
export function parsePathPattern(source: string): PathPattern {
  if (source.trim() === '') throw new PatternError('it is empty; "**" matches every path');
  if (/^!|[?{}\\]/.test(source)) {
    throw new PatternError('the only wildcards are * and **, and names are separated by /');
  }
  const names = source.split('/').filter((name) => name !== '' && name !== '.');
  if (names[0] === '~' || names.includes('..')) {
    throw new PatternError('it cannot use ~ or ..; write a path from the workspace, or an absolute one');
  }
  if (names.some((name) => name !== ANY_DEPTH && name.includes(ANY_DEPTH))) {
    throw new PatternError('** must stand alone between slashes, as in "src/**/*.ts"');
  }
  if (source.endsWith('/')) names.push(ANY_DEPTH);
  return {
    absolute: source.startsWith('/'),
    segments: names.map((name) => (name === ANY_DEPTH ? ANY_DEPTH : splitAtStars(name))),
  };
}
