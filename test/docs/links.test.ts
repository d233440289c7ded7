import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { all, PAGES, ROOT } from './pages.ts';

/** As GitHub makes them. */
const anchorOf = (heading: string): string =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');

const LINKS = all('link', 'image')
  .filter(({ href }) => !URL.canParse(href))
  .map(({ page, href }) => {
    const [path, anchor] = href.split('#');
    return { page, file: path ? join(dirname(page), path) : page, anchor };
  });

test('every relative link leads to a file, and every anchor to a heading', () => {
  const anchors = new Set(all('heading').map(({ page, text }) => `${page}#${anchorOf(text)}`));
  const resolves = ({ file, anchor }) => (anchor ? anchors.has(`${file}#${anchor}`) : existsSync(join(ROOT, file)));
  expect(LINKS.filter((link) => !resolves(link))).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const linked = LINKS.filter(({ page }) => page === 'README.md').map(({ file }) => file);
  expect(PAGES.filter((page) => page.startsWith('docs') && !linked.includes(page))).toEqual([]);
});
