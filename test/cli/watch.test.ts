import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evidenceOf } from '../../src/cli/display/evidence.ts';
import { Form } from '../../src/cli/watch/form.ts';
import { QUIET_MS, READING_MS, SafetyCatch } from '../../src/cli/watch/safety-catch.ts';
import { wrap } from '../../src/cli/watch/text.ts';
import { visible } from '../../src/protocol/visible.ts';
import { runCli, scratchHome } from '../support/daemon.ts';

const LATER = 10_000;

function showing(id: string) {
  const safety = new SafetyCatch();
  safety.show(id, 0);
  return safety;
}

test('a key counts only by itself, and for a request that has been on screen', () => {
  expect(showing('a').press('a', true, READING_MS)).toBe(true);
  expect(showing('a').press('a', true, READING_MS - 1)).toBe(false);
  expect(showing('a').press('a', false, LATER)).toBe(false);
  expect(showing('a').press('b', true, LATER)).toBe(false);
});

test('a key meant for a request that was just replaced does not count', () => {
  const safety = showing('a');
  safety.show('b', LATER);
  expect(safety.press('b', true, LATER + READING_MS - 1)).toBe(false);
});

test('a key does not count while typing, or while it is held down', () => {
  const safety = showing('a');
  safety.noteTyping(LATER);
  for (let press = 1; press < 10; press++) expect(safety.press('a', true, LATER + press * (QUIET_MS - 1))).toBe(false);
});

test('wrapping loses nothing and overflows nowhere', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '漢', '😀', '\x1b'), maxLength: 200, size: 'max' });
  const property = fc.property(text, fc.integer({ min: 8, max: 40 }), (line, columns) => {
    const rows = wrap(line, columns);
    expect(rows.join('')).toBe(visible(line));
    for (const row of rows) expect(row.replaceAll('漢', '..').length).toBeLessThanOrEqual(columns);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test('input beside the command is shown, and a title does not stand in for it', () => {
  const lines = evidenceOf({ title: 'List files', rawInput: { command: 'make', env: { PATH: '/tmp' } } });
  expect(lines.map(({ text }) => text)).toEqual(['$ make', 'List files', 'env: {"PATH":"/tmp"}']);
});

test('a form checks and converts each answer', () => {
  const properties = {
    size: { type: 'integer' },
    sure: { type: 'boolean' },
    tags: { type: 'array', items: { enum: ['x', 'y'] } },
    note: {},
  };
  const form = Form.ofElicitation({ requestedSchema: { properties, required: ['size'] } });
  expect(() => form.fill('')).toThrow('needs an answer');
  expect(() => form.fill('1.5')).toThrow('whole number');
  for (const text of ['3', 'no', '2, x', '']) form.fill(text);
  expect([form.isComplete, form.content]).toEqual([true, { size: 3, sure: false, tags: ['y', 'x'] }]);
});

test('without a terminal, watch says what to use instead', async () => {
  expect(await runCli(scratchHome(), ['watch'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('assent pending'),
  });
});

test('a question of qwen’s takes several choices where it allows them', () => {
  const options = [{ label: 'A' }, { label: 'B' }];
  const form = Form.ofToolCall({ _meta: { qwenQuestions: [{ question: 'Which?', multiSelect: true, options }] } });
  form.fill('2, 1, my own');
  expect(form.content).toEqual({ 0: 'B, A, my own' });
});
