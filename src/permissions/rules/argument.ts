import type { CommandArgument, WordPart } from 'unbash';
import { matchesWildcard, type Wildcard } from './wildcard.ts';

/** One word of a simple command. */
export interface Argument {
  /** The word without its quotes. Expansions stay as they were written. */
  text: string;
  /** Present if the value is only known at run time: how it starts and ends, and whether it can be several words. */
  computed?: { prefix: string; suffix: string; many: boolean };
}

export const ANY_ARGUMENTS: Argument = { text: '', computed: { prefix: '', suffix: '', many: true } };

/** Known text, or what an expansion gives: one word, several that keep the text around it, or any words at all. */
type Piece = { text: string } | 'one' | 'several' | 'any';

function piecesOf(part: WordPart, quoted: boolean): Piece[] {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return [{ text: part.value }];
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.flatMap((inner) => piecesOf(inner, true));
    case 'ProcessSubstitution':
      return [{ text: '/dev/fd/' }, 'one'];
    case 'Glob':
    case 'ExtendedGlob':
    case 'BraceExpansion':
      return [/[$`]/.test(part.text) ? 'any' : 'several'];
    case 'CommandExpansion':
      return [quoted ? 'one' : 'any'];
    default:
      // "$@" and "${list[@]}" split in spite of their quotes.
      return [quoted && !part.text.includes('@') ? 'one' : 'any'];
  }
}

function knownText(piece: Piece | undefined): string {
  return typeof piece === 'object' ? piece.text : '';
}

/** The parser reports these as plain text. A leading `=name` is zsh's way to write the path of a program. */
const HOME_OR_PROGRAM_PATH = /^~|^=\w|^\w+\+?=(?:.*:)?~/s;

export function argumentOf(word: CommandArgument): Argument {
  if (word.type === 'Assignment') return { ...ANY_ARGUMENTS, text: word.text };
  const text = word.value;
  const pieces = word.parts?.flatMap((part) => piecesOf(part, false)) ?? [{ text }];
  if (HOME_OR_PROGRAM_PATH.test(word.text)) {
    const fromFirstSlash = text.startsWith('~') ? knownText(pieces[0]).replace(/^[^/]*/, '') : '';
    pieces.splice(0, typeof pieces[0] === 'object' ? 1 : 0, 'one', { text: fromFirstSlash });
  }
  if (pieces.includes('any')) return { ...ANY_ARGUMENTS, text };
  if (pieces.every((piece) => typeof piece === 'object')) return { text };
  const computed = { prefix: knownText(pieces[0]), suffix: knownText(pieces.at(-1)), many: pieces.includes('several') };
  return { text, computed };
}

/** Whether the argument matches the wildcard, or may once it is computed. */
export function couldMatch(wanted: Wildcard, { text, computed }: Argument): boolean {
  if (matchesWildcard(wanted, text)) return true;
  if (!computed) return false;
  const { prefix, suffix } = computed;
  const start = wanted[0];
  const end = wanted.at(-1) ?? '';
  const hasStar = wanted.length > 1;
  return (
    (start.startsWith(prefix) || (hasStar && prefix.startsWith(start))) &&
    (end.endsWith(suffix) || (hasStar && suffix.endsWith(end)))
  );
}

export function isOption({ text, computed }: Argument): boolean {
  return computed ? computed.prefix.startsWith('-') : text.length > 1 && text.startsWith('-');
}

/** The name that a program goes by wherever it lies. Letter case is dropped, as macOS and Windows drop it. */
export function programName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1).toLowerCase();
}
