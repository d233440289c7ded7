import { paint } from '../output.ts';
import { block } from './text.ts';

const MAX_ROWS = 5;
/** How much of a long draft is laid out on each side of the cursor. */
const WINDOW = 2000;
/** Marks the cursor through wrapping. It is for private use, so text does not hold it. */
const CURSOR = '\u{10FFFD}';

/** The text being typed, on either side of the cursor. */
export class Draft {
  #before = '';
  #after = '';

  get text(): string {
    return this.#before + this.#after;
  }

  insert(text: string): void {
    this.#before += text;
  }

  clear(): void {
    [this.#before, this.#after] = ['', ''];
  }

  /** Returns whether the key is one that edits. */
  edit(key: string): boolean {
    const [before, after] = [this.#before, this.#after];
    const previous = [...before.slice(-2)].at(-1) ?? '';
    const [next = ''] = after;
    const [shorter, rest] = [before.slice(0, before.length - previous.length), after.slice(next.length)];
    const edits: Record<string, [string, string]> = {
      backspace: [shorter, after],
      delete: [before, rest],
      left: [shorter, previous + after],
      right: [before + next, rest],
      home: ['', this.text],
      end: [this.text, ''],
      'ctrl+a': ['', this.text],
      'ctrl+e': [this.text, ''],
      'ctrl+u': ['', after],
      'ctrl+k': [before, ''],
      'ctrl+w': [before.slice(0, before.trimEnd().lastIndexOf(' ') + 1), after],
      'alt+return': [`${before}\n`, after],
    };
    const edit = edits[key];
    if (edit) [this.#before, this.#after] = edit;
    return edit !== undefined;
  }

  rows(columns: number, placeholder: string): string[] {
    const [mark, cursor] = [paint('cyan', '› '), '▏'];
    if (this.text === '') return [mark + cursor + paint('dim', placeholder)];
    const rows = block(this.#before.slice(-WINDOW) + CURSOR + this.#after.slice(0, WINDOW), columns, undefined, mark);
    const first = Math.max(0, rows.findIndex((row) => row.includes(CURSOR)) + 1 - MAX_ROWS);
    return rows.slice(first, first + MAX_ROWS).map((row) => row.replace(CURSOR, cursor));
  }
}
