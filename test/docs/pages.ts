import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { marked, type Token, type Tokens } from 'marked';

export const ROOT = join(import.meta.dirname, '../..');
export const read = (path: string): string => readFileSync(join(ROOT, path), 'utf8');

export const PAGES = ['.', 'docs'].flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name)),
);

interface Kinds {
  code: Tokens.Code;
  codespan: Tokens.Codespan;
  heading: Tokens.Heading;
  image: Tokens.Image;
  link: Tokens.Link;
  table: Tokens.Table;
}

const TOKENS = PAGES.flatMap((page) => {
  const tokens: (Token & { page: string })[] = [];
  marked.walkTokens(marked.lexer(read(page)), (token) => void tokens.push({ ...token, page }));
  return tokens;
});

/** Every piece of Markdown of these kinds, over all pages. Finding none is a fault, since a check would pass unseen. */
export function all<Kind extends keyof Kinds>(...kinds: Kind[]): (Kinds[Kind] & { page: string })[] {
  const found = TOKENS.filter(({ type }) => kinds.includes(type as Kind));
  if (found.length === 0) throw new Error(`The manual has no ${kinds}.`);
  return found as never;
}

export const blocksIn = (...languages: string[]) => all('code').filter(({ lang = '' }) => languages.includes(lang));

/** The first group of each match in any code, with its page. */
export function inCode(pattern: RegExp): { page: string; text: string }[] {
  const found = all('code', 'codespan').flatMap(({ page, text }) =>
    [...text.replaceAll('\\\n', ' ').matchAll(pattern)].map((match) => ({ page, text: match[1] })),
  );
  if (found.length === 0) throw new Error(`The manual has no ${pattern}.`);
  return found;
}
