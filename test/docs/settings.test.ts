import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { parseSettings, settingsSchema } from '../../src/daemon/settings.ts';
import { readSettingsFile } from '../../src/daemon/settings-file.ts';
import { runCli, scratchHome } from '../support/daemon.ts';
import { all, blocksIn, inCode } from './pages.ts';

/** Each key's default by its path, such as `notifications.webhooks[].format`. */
function defaultsIn(schema, path = ''): [string, unknown][] {
  if (schema.items) return defaultsIn(schema.items, `${path}[]`);
  return Object.entries<{ default?: unknown }>(schema.properties ?? {}).flatMap(([key, inner]) => {
    const name = path ? `${path}.${key}` : key;
    return [[name, inner.default], ...defaultsIn(inner, name)];
  });
}

const DEFAULTS = new Map(defaultsIn(z.toJSONSchema(settingsSchema, { io: 'input' })));
const SECTIONS = Object.keys(settingsSchema.shape);
const codeIn = (text: string) => /^`([^`]+)`$/.exec(text)?.[1];

/** A table whose first heading names a key, as in "Key under `policy`", lists what lies under that key. */
const ROWS = all('table').flatMap(({ page, header, rows }) => {
  const parent = /under `(.*)`/i.exec(header[0].text)?.[1];
  const column = header.findIndex(({ text }) => text === 'Default');
  return rows.flatMap((cells) => {
    const key = [parent, codeIn(cells[0].text)].filter(Boolean).join('.');
    const isSetting = parent || (column > 0 && SECTIONS.includes(key.split('.')[0]));
    return isSetting ? { page, key, shown: cells[column]?.text } : [];
  });
});
const MENTIONS = inCode(new RegExp(`^((?:${SECTIONS.join('|')})\\.(?!ts$)[\\w.[\\]]+)(?:$|:)`, 'g'));

const EXAMPLES = blocksIn('json', 'jsonc').filter(({ text }) => SECTIONS.some((key) => key in (parse(text) ?? {})));

test('every key of the settings is documented, and no other', () => {
  const named = [...ROWS.map(({ key }) => key), ...MENTIONS.map(({ text }) => text)];
  const isNamed = (key: string) => named.some((name) => name === key || name.startsWith(`${key}[`));
  expect([...DEFAULTS.keys()].filter((key) => !SECTIONS.includes(key) && !isNamed(key))).toEqual([]);
  expect(named.filter((key) => !DEFAULTS.has(key.replace(/\[]$/, '')))).toEqual([]);
});

test('each default in a table is the schema’s', () => {
  const rows = ROWS.filter(({ key, shown }) => shown !== undefined && !SECTIONS.includes(key));
  expect(rows.length).toBeGreaterThan(0);
  for (const { page, key, shown } of rows) {
    const value = DEFAULTS.get(key);
    const literal = typeof value === 'string' ? value : JSON.stringify(value);
    // Words, such as "a majority" or "none", may stand only for a default that is absent or empty.
    expect.soft(codeIn(shown) ?? (literal === '[]' ? literal : undefined), `${key} in ${page}`).toBe(literal);
  }
});

test.each(EXAMPLES)('the settings in $page are accepted without a warning', ({ text }) => {
  const file = join(scratchHome(), 'settings.json');
  writeFileSync(file, text.replace(/whsec_(\.\.\.|…)/g, `whsec_${'A'.repeat(32)}`));
  parseSettings(readSettingsFile(file), {}, expect.unreachable);
});

test('`assent rules test` prints what the manual shows, for the rules on the same page', async () => {
  const shown = blocksIn('console').flatMap(({ page, text }) =>
    [...text.matchAll(/^\$ assent (rules test .*)\n((?:[^$].*\n?)+)/gm)].map(([, line, output]) => [
      page,
      line,
      output,
    ]),
  );
  expect(shown.length).toBeGreaterThan(0);
  for (const [page, line, output] of shown) {
    const home = scratchHome();
    const file = join(home, '.config/assent/settings.json');
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, EXAMPLES.find((example) => example.page === page)?.text ?? '');
    const words = [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
    expect((await runCli(home, words)).stdout.trim()).toBe(output.replace(/\/home\/\w+/, home).trim());
  }
});
