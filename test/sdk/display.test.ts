import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffLinesOf, disguiseIn, revealed } from '../../src/sdk/index.ts';

test('blank runs that could hide a tail are counted, and indentation is left alone', () => {
  expect(revealed(`a${'\u00a0'.repeat(100)}b`)).toBe('a<100 blanks>b');
  expect(revealed(`a${'\t'.repeat(9)}b`)).toBe('a<9 blanks>b');
  expect(revealed(`a${'\n '.repeat(50)}b`, { multiline: true })).toBe('a\n<49 blank lines>\nb');
  expect(disguiseIn('if a; then\n\n        b\nfi')).toBeUndefined();
  expect(disguiseIn('a\u202eb')).toContain('hidden characters');
});

test('the lines of a diff turn the old text into the new', () => {
  const lines = fc.array(fc.constantFrom('a', 'b', '', '+', '\\', 'c\r'), { maxLength: 30, size: 'max' });
  const textOf = (list) => list.map((line) => `${line}\n`).join('');
  const property = fc.property(lines, lines, (before, after) => {
    const diff = diffLinesOf({ path: 'f', oldText: textOf(before), newText: textOf(after) }).lines;
    const patched = before.filter(
      (_, index) => !diff.some(({ kind, oldLine }) => kind === 'removed' && oldLine === index + 1),
    );
    for (const { kind, newLine, text } of diff) if (kind === 'added') patched.splice(newLine - 1, 0, text);
    expect(patched).toEqual(after);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test('files that are too different to compare are still shown whole', () => {
  const textOf = (word) => Array.from({ length: 200_000 }, (_, index) => `${word}${index}\n`).join('');
  const { added, removed, wholesale } = diffLinesOf({ path: 'f', oldText: textOf('a'), newText: textOf('b') });
  expect([added, removed, wholesale]).toEqual([200_000, 200_000, true]);
});
