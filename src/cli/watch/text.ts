import { visible } from '../../protocol/visible.ts';
import type { Line } from '../display/evidence.ts';
import { paint, type Style } from '../output.ts';

/** Terminals disagree about the width of many characters. Assuming the worst can waste a column, but never hides one. */
const FIRST_WIDE_CODE_POINT = 0x1100;
const NARROW_PUNCTUATION = /[\u2010-\u2027]/;
const MIN_WIDTH = 8;

const widthOf = (character: string): number =>
  (character.codePointAt(0) ?? 0) < FIRST_WIDE_CODE_POINT || NARROW_PUNCTUATION.test(character) ? 1 : 2;

/** Breaks one line into rows, after a space where there is one near the end. The rows hold every character. */
export function wrap(line: string, columns: number): string[] {
  const width = Math.max(columns, MIN_WIDTH);
  const text = visible(line.replaceAll('\t', '⇥   '));
  const rows: string[] = [];
  let [start, end, used, afterSpace, usedAtSpace] = [0, 0, 0, 0, 0];
  for (const character of text) {
    if (used + widthOf(character) > width) {
      const atSpace = usedAtSpace > width / 2;
      rows.push(text.slice(start, atSpace ? afterSpace : end));
      [start, used, usedAtSpace] = atSpace ? [afterSpace, used - usedAtSpace, 0] : [end, 0, 0];
    }
    end += character.length;
    used += widthOf(character);
    if (character === ' ') [afterSpace, usedAtSpace] = [end, used];
  }
  return [...rows, text.slice(start)];
}

/** Painted rows, with a two-column `mark` before the first and an indent before the rest. */
export function block(text: string, columns: number, style?: Style, mark = '  '): string[] {
  const rows = text.split('\n').flatMap((line) => wrap(line, columns - 2));
  return rows.map((row, index) => (index === 0 ? mark : '  ') + paint(style, row));
}

/** Rows behind a bar, which the agent's text cannot get out from. A row that continues a line has its own sign. */
export const quoted = (lines: Line[], columns: number): string[] =>
  lines.flatMap(({ text, style }) =>
    wrap(text, columns - 4).map(
      (row, index) => paint('yellow', '│ ') + (index > 0 ? paint('dim', '↪ ') : '') + paint(style, row),
    ),
  );

/** One row, with an ellipsis if the text needs more. */
export function oneRow(text: string, columns: number): string {
  const [first = '', second] = wrap(text.slice(0, columns * 2), columns - 1);
  return second === undefined ? first : `${first}…`;
}

/** A horizontal line with a label in it. */
export function ruled(label: string, columns: number, style: Style): string {
  const text = label && ` ${oneRow(label, columns - 4)} `;
  const used = [...text].reduce((sum, character) => sum + widthOf(character), 2);
  return paint(style, `──${text}${'─'.repeat(Math.max(0, columns - used))}`);
}
