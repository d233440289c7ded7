import { ERRORS } from '../../src/protocol/errors.ts';
import * as limits from '../../src/protocol/limits.ts';
import type { Operation } from '../../src/protocol/operations/define.ts';
import { OPERATIONS } from '../../src/protocol/operations/index.ts';
import type { Generator } from '../generate.ts';

const PAGE = 'docs/api.md';

const UNITS = {
  _BYTES: { MiB: 2 ** 20, KiB: 2 ** 10, bytes: 1 },
  _MS: { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1 },
};

const code = (text: string): string => `\`${text}\``;

const table = (headings: string[], rows: unknown[][]): string =>
  [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`).join('');

function amount(name: string, value: number): string {
  const [, units = {}] = Object.entries(UNITS).find(([suffix]) => name.endsWith(suffix)) ?? [];
  const [unit = '', size = 1] = Object.entries<number>(units).find(([, each]) => value % each === 0) ?? [];
  return `${(value / size).toLocaleString('en')} ${unit}`.trim();
}

function callRow([name, { route, aliases = [], role, input, summary }]: [string, Operation]): string[] {
  const fields = Object.entries(input.shape)
    .filter(([field]) => !route.includes(`:${field}`))
    .map(([field, schema]) => code(schema.safeParse(undefined).success ? `${field}?` : field));
  return [code(name), [route, ...aliases].map(code).join('<br>'), role, fields.join(' '), summary];
}

function errorRows(): unknown[][] {
  const groups = new Map<string, string[]>();
  for (const [name, numbers] of Object.entries(ERRORS)) {
    groups.set(`${numbers}`, [...(groups.get(`${numbers}`) ?? []), code(name)]);
  }
  return [...groups].map(([numbers, names]) => [...numbers.split(','), names.join(', ')]);
}

const TABLES: Record<string, string> = {
  calls: table(
    ['Operation', 'Route', 'Role', 'Input', 'What it does'],
    Object.entries<Operation>(OPERATIONS).map(callRow),
  ),
  errors: table(['HTTP', 'JSON-RPC', 'Codes'], errorRows()),
  limits: table(
    ['Limit', 'Value'],
    Object.entries(limits).map(([name, value]) => [code(name), amount(name, value)]),
  ),
};

export default ((read) => ({
  [PAGE]: read(PAGE).replace(
    /(<!-- generated: (\w+) -->\n).*?(<!-- end -->)/gs,
    (_, start, name, end) => start + TABLES[name] + end,
  ),
})) satisfies Generator;
