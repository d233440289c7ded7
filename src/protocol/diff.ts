import { structuredPatch } from 'diff';
import type { FileDiff } from './tool-call.ts';

/** Comparing costs up to the length times the number of changed lines, so both time and changes are bounded. */
const MAX_CHANGED_LINES = 2000;
const MAX_COMPARE_MS = 250;
const CONTEXT_LINES = 3;

export interface DiffLine {
  /** A `note` is not from the file: it stands for unchanged lines, or tells of a missing final line break. */
  kind: 'context' | 'added' | 'removed' | 'note';
  /** Without its line break, and not yet made safe to display. */
  text: string;
  oldLine?: number;
  newLine?: number;
}

export interface DiffLines {
  lines: DiffLine[];
  added: number;
  removed: number;
  /** True if the texts differ too much to compare, so that all of the old is removed and all of the new added. */
  wholesale: boolean;
}

/** In the notation of a unified diff. */
function marked(sign: string, text: string): string[] {
  const lines = text.split('\n').map((line) => sign + line);
  return lines.at(-1) === sign ? lines.slice(0, -1) : [...lines, '\\'];
}

/** Every changed line, with some context. No change is ever left out. */
export function diffLinesOf({ oldText, newText }: FileDiff): DiffLines {
  const before = oldText ?? '';
  const bounds = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES, timeout: MAX_COMPARE_MS };
  const comparable = before !== '' && newText !== '';
  const patch = comparable ? structuredPatch('', '', before, newText, '', '', bounds) : undefined;
  const hunks = patch?.hunks ?? [
    { oldStart: 1, newStart: 1, lines: [...marked('-', before), ...marked('+', newText)] },
  ];

  const result: DiffLines = { lines: [], added: 0, removed: 0, wholesale: comparable && !patch };
  const { lines } = result;
  let oldLine = 1;
  for (const hunk of hunks) {
    const skipped = hunk.oldStart - oldLine;
    if (skipped > 0) lines.push({ kind: 'note', text: `${skipped} unchanged ${skipped === 1 ? 'line' : 'lines'}` });
    oldLine = hunk.oldStart;
    let newLine = hunk.newStart;
    for (const line of hunk.lines) {
      const [sign, text] = [line[0], line.slice(1)];
      if (sign === '+') lines.push({ kind: 'added', text, newLine: newLine++ });
      else if (sign === '-') lines.push({ kind: 'removed', text, oldLine: oldLine++ });
      else if (sign === ' ') lines.push({ kind: 'context', text, oldLine: oldLine++, newLine: newLine++ });
      else lines.push({ kind: 'note', text: 'no line break at the end' });
      if (sign === '+') result.added++;
      if (sign === '-') result.removed++;
    }
  }
  return result;
}
