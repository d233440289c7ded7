// All that a tool call shows of what it will do, as lines that are safe to print.

import { isObject, type ToolCall } from '../../protocol/acp.ts';
import { diffLinesOf } from '../../protocol/diff.ts';
import { commandOf, diffsOf, type FileDiff, listOf, notesOf } from '../../protocol/tool-call.ts';
import { disguiseIn, revealed } from '../../protocol/visible.ts';
import type { Style } from '../output.ts';

export interface Line {
  text: string;
  style?: Style | undefined;
}

const DIFF_MARKS = {
  added: ['+ ', 'green'],
  removed: ['- ', 'red'],
  context: ['  ', undefined],
  note: ['⋯ ', 'dim'],
} as const;

/** The input that the command and the diffs do not already show. */
function otherInput({ rawInput }: ToolCall, command: string | undefined, diffs: FileDiff[]): [string, unknown][] {
  if (!isObject(rawInput)) return rawInput === undefined || rawInput === null ? [] : [['input', rawInput]];
  const shown = new Set<unknown>([command, ...diffs.flatMap(({ path, oldText, newText }) => [path, oldText, newText])]);
  return Object.entries(rawInput).filter(([, value]) => !shown.has(value));
}

export function evidenceOf(call: ToolCall): Line[] {
  const lines: Line[] = [];
  const warnings = new Set<string | undefined>();
  const add = (text: string, style?: Style, mark = ''): void => {
    warnings.add(disguiseIn(text));
    for (const [index, line] of revealed(text, { multiline: true }).split('\n').entries()) {
      lines.push({ text: (index === 0 ? mark : ' '.repeat(mark.length)) + line, style });
    }
  };
  const [command, diffs] = [commandOf(call), diffsOf(call)];
  if (command !== undefined) add(command, 'bold', '$ ');
  if (typeof call.title === 'string' && call.title !== command) add(call.title, command === undefined ? 'bold' : 'dim');
  for (const diff of diffs) {
    const { lines: changes, added, removed, wholesale } = diffLinesOf(diff);
    const remark = diff.oldText === null ? ', whole file' : wholesale ? ', too different to compare' : '';
    add(`${diff.path} (+${added} -${removed}${remark})`, 'cyan');
    for (const { kind, text } of changes) add(text, DIFF_MARKS[kind][1], DIFF_MARKS[kind][0]);
  }
  const input = otherInput(call, command, diffs);
  for (const [key, value] of input) {
    add(`${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`);
  }
  for (const { path } of listOf(call.locations).filter(isObject)) {
    if (typeof path === 'string' && !diffs.some((diff) => diff.path === path)) add(`at ${path}`, 'dim');
  }
  for (const note of notesOf(call)) if (!input.some(([, value]) => value === note)) add(note, 'dim');
  if (lines.length === 0) add('The agent gives no details.', 'yellow');
  return [...[...warnings].flatMap((text): Line[] => (text ? [{ text, style: 'yellow' }] : [])), ...lines];
}
