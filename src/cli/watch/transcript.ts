import type { Item } from '../../protocol/session-view.ts';
import { headlineOf, wordsIn } from '../../protocol/tool-call.ts';
import { revealed } from '../../protocol/visible.ts';
import { outcomeOf } from '../display/terms.ts';
import { paint, type Style } from '../output.ts';
import { block } from './text.ts';

/** An item is wrapped again each time it grows, so only its end is shown. */
const MAX_ITEM_LENGTH = 50_000;
const MAX_HEADLINE_LENGTH = 500;

const TOOL_MARKS: Record<string, string> = { completed: paint('green', '✓ '), failed: paint('red', '✗ ') };
const PLAN_MARKS: Record<string, string> = { completed: '[x]', in_progress: '[>]' };
const EFFECT_STYLES = { allowed: 'green', rejected: 'red', cancelled: 'yellow' } as const;
const NOTICE_STYLES = { info: 'dim', warn: 'yellow', error: 'red' } as const;
const ANSWERS = { accept: 'Answered', decline: 'Declined', cancel: 'Cancelled' } as const;

const endOf = (text: string): string =>
  text.length > MAX_ITEM_LENGTH
    ? `[${text.length - MAX_ITEM_LENGTH} earlier characters are not shown]\n${text.slice(-MAX_ITEM_LENGTH)}`
    : text;

const startOf = (text: string): string =>
  text.length > MAX_HEADLINE_LENGTH
    ? `${text.slice(0, MAX_HEADLINE_LENGTH)} [and ${text.length - MAX_HEADLINE_LENGTH} more characters]`
    : text;

const markIn = (marks: Record<string, string>, status: unknown): string | undefined =>
  typeof status === 'string' && Object.hasOwn(marks, status) ? marks[status] : undefined;

function render(item: Item, columns: number, publicClientId: string | undefined): string[] {
  const rows = (text: string, style?: Style, mark?: string): string[] =>
    block(endOf(text).replaceAll('\r\n', '\n').replaceAll('\t', '    ').trimEnd(), columns, style, mark);
  switch (item.kind) {
    case 'prompt':
      return rows(`${item.person ?? 'someone'}: ${item.text}`, 'cyan', paint('cyan', '› '));
    case 'message':
      return rows(item.text);
    case 'thought':
      return rows(item.text, 'dim');
    case 'tool': {
      const { call, decision, unasked } = item;
      return [
        ...rows(startOf(revealed(headlineOf(call))), 'bold', markIn(TOOL_MARKS, call.status) ?? '• '),
        ...(decision ? rows(outcomeOf(decision, publicClientId), EFFECT_STYLES[decision.effect]) : []),
        ...(unasked ? rows('Unasked: the agent did this without a request.', 'yellow') : []),
      ];
    }
    case 'plan':
      return item.entries.flatMap(({ status, content }) =>
        rows(`${markIn(PLAN_MARKS, status) ?? '[ ]'} ${wordsIn(content)}`),
      );
    case 'question': {
      const { question, answer } = item;
      const ending = answer && ANSWERS[answer.action] + (answer.answeredBy ? ` by ${answer.answeredBy}` : '');
      return [...rows(wordsIn(question.request.message), 'bold', '? '), ...(ending ? rows(ending, 'dim') : [])];
    }
    case 'shell': {
      const ending = item.result ? `\n[${item.result.signal ?? `exit ${item.result.exitCode}`}]` : '';
      return [
        ...rows(`${item.person}: ${revealed(item.command)}`, 'cyan', paint('cyan', '$ ')),
        ...rows(item.output.trimEnd() + ending, 'dim'),
      ];
    }
    case 'notice':
      return rows(item.text, NOTICE_STYLES[item.level], paint(NOTICE_STYLES[item.level], '! '));
  }
}

/** The part of a transcript that is on screen. Only that part is ever laid out. */
export class Transcript {
  readonly #laidOut = new WeakMap<Item, { columns: number; rows: string[] }>();
  /** While the reader looks back, the items as they were, so that new ones do not move the text. */
  #held: readonly Item[] | undefined;
  #rowsBack = 0;

  constructor(
    private readonly items: readonly Item[],
    private readonly publicClientId: () => string | undefined,
  ) {}

  get isLookingBack(): boolean {
    return this.#rowsBack > 0;
  }

  scroll(rows: number): void {
    this.#rowsBack = Math.max(0, this.#rowsBack - rows);
    this.#held = this.isLookingBack ? (this.#held ?? [...this.items]) : undefined;
  }

  rows(columns: number, height: number): string[] {
    const items = this.#held ?? this.items;
    let rows: string[] = [];
    for (let index = items.length - 1; index >= 0 && rows.length < height + this.#rowsBack; index--) {
      rows = this.#rowsOf(items[index] as Item, columns).concat(rows);
    }
    this.scroll(Math.max(0, this.#rowsBack - Math.max(0, rows.length - height)));
    const end = rows.length - this.#rowsBack;
    const shown = rows.slice(Math.max(0, end - height), end);
    return [...shown, ...Array<string>(height - shown.length).fill('')];
  }

  #rowsOf(item: Item, columns: number): string[] {
    const known = this.#laidOut.get(item);
    if (known?.columns === columns) return known.rows;
    const rows = [...render(item, columns, this.publicClientId()), ''];
    this.#laidOut.set(item, { columns, rows });
    return rows;
  }
}
