// Reading a tool call. The rules and every display go by these, so what is judged is what people are shown.

import { isObject, stringOf, type ToolCall } from './acp.ts';

export interface FileDiff {
  path: string;
  /** Null for a new file. */
  oldText: string | null;
  newText: string;
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [value].filter((item) => item !== undefined && item !== null);
}

/** A field from the agent as text, which is empty if the field is absent. */
export const wordsIn = (value: unknown): string => stringOf(value ?? '');

/** The command line, with an argument list quoted as a shell would read it. */
export function commandOf({ rawInput, title }: ToolCall, titleIsCommand = false): string | undefined {
  const input = isObject(rawInput) ? rawInput : {};
  const command = input.command ?? input.cmd ?? (titleIsCommand ? title : undefined);
  const args = listOf(input.args);
  if (typeof command === 'string' && args.length === 0) return command;
  const words = [...listOf(command), ...args];
  if (command === undefined || !words.every((word) => typeof word === 'string')) return undefined;
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
}

export function diffsOf({ content }: ToolCall): FileDiff[] {
  return listOf(content)
    .filter(isObject)
    .filter(({ type }) => type === 'diff')
    .map(({ path, oldText, newText }) => ({
      path: wordsIn(path),
      oldText: typeof oldText === 'string' ? oldText : null,
      newText: wordsIn(newText),
    }));
}

/** The text that came with the call: an explanation before it runs, its output afterwards. */
export function notesOf({ content }: ToolCall): string[] {
  return listOf(content).flatMap((item) =>
    isObject(item) && isObject(item.content) && typeof item.content.text === 'string' ? [item.content.text] : [],
  );
}

/** One phrase for the call, not yet made safe to display: its command, or else its title. */
export function headlineOf(call: ToolCall): string {
  const command = call.kind === 'execute' ? commandOf(call) : undefined;
  return command ?? (wordsIn(call.title) || wordsIn(call.kind) || 'a tool call');
}

const isBlank = (value: unknown): boolean => value === null || (Array.isArray(value) && value.length === 0);

/** Some agents put the diff or the command only in an earlier update, and then send a blank in its place. */
export function mergeToolCall(earlier: ToolCall | undefined, { sessionUpdate: _, ...later }: ToolCall): ToolCall {
  if (!earlier) return later;
  const news = Object.entries(later).filter(([key, value]) => !(key in earlier && isBlank(value)));
  return { ...earlier, ...Object.fromEntries(news) };
}
