import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ERRORS } from '../../src/protocol/errors.ts';
import { all, inCode, PAGES, ROOT, read } from './pages.ts';

const sourceOf = (folder: string): string =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => read(join(folder, file)))
    .join('\n');

test('every error code that comes with a status exists, and has that status', () => {
  const uses = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\b([45]\d\d)\s+`([a-z_]+)`/g)].map(([, status, code]) => ({ page, status, code })),
  );
  expect(uses.length).toBeGreaterThan(0);
  expect(uses.filter(({ status, code }) => `${ERRORS[code]?.[0]}` !== status)).toEqual([]);
});

test('every code, event, reason and metric that the manual names is in the source', () => {
  const words = new Set(sourceOf('src').replaceAll('\\b', ' ').match(/\w+/g));
  const isKnown = (name: string) => words.has(name) || words.has(name.replace(/^assent_/, ''));
  expect(inCode(/^([a-z]+(?:_[a-z]+)+)(?:\{\w+\})?$/g).filter(({ text }) => !isKnown(text))).toEqual([]);
});

test('every type of event is in the manual', () => {
  const declared = /interface EventData \{\n(.*?)\n\}/s.exec(read('src/protocol/events.ts'))?.[1] ?? '';
  const types = declared.match(/(?<=^ {2})\w+(?=:)/gm) ?? [];
  const named = all('codespan').map(({ text }) => text);
  expect(types.length).toBeGreaterThan(0);
  expect(types.filter((type) => !named.includes(type))).toEqual([]);
});
