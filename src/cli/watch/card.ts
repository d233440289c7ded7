import { type Onlooker, voterIn, whyCannotVote } from '../../protocol/explain.ts';
import { allowOnce, rejectOnce } from '../../protocol/options.ts';
import type { PendingRequest, Question } from '../../protocol/permissions.ts';
import { mayActAs } from '../../protocol/roles.ts';
import { revealed } from '../../protocol/visible.ts';
import { shortId } from '../client/lookup.ts';
import { evidenceOf } from '../display/evidence.ts';
import { nameOf, termsOf, timeLeft } from '../display/terms.ts';
import { paint } from '../output.ts';
import { Form } from './form.ts';
import { block, oneRow, quoted, ruled } from './text.ts';

export type Waiting = PendingRequest | Question;

export const isRequest = (waiting: Waiting): waiting is PendingRequest => 'requestId' in waiting;

export const idOf = (waiting: Waiting): string => (isRequest(waiting) ? waiting.requestId : waiting.questionId);

const MIN_BODY_ROWS = 3;
const MAX_TERM_ROWS = 5;

/** One request or question on screen. */
export class Card {
  readonly id: string;
  readonly form: Form | undefined;
  /** Whether the last layout left rows out. */
  isClipped = false;
  #body: { columns: number; rows: string[] } | undefined;
  #top = 0;

  constructor(public waiting: Waiting) {
    this.id = idOf(waiting);
    if (!isRequest(waiting)) this.form = Form.ofElicitation(waiting.request);
    else if (waiting.question) this.form = Form.ofToolCall(waiting.toolCall);
  }

  scroll(rows: number): void {
    this.#top = Math.max(0, this.#top + rows);
  }

  obstacle(me: Onlooker): string | undefined {
    if (isRequest(this.waiting)) return whyCannotVote(this.waiting, me);
    return mayActAs(me.role, 'requester') ? undefined : `You are a ${me.role}, and cannot answer.`;
  }

  /** Undefined if there is too little room to show what is being decided. */
  rows(me: Onlooker, view: { columns: number; height: number; place: string; ready: boolean }): string[] | undefined {
    const { columns, height, place, ready } = view;
    const { waiting, form } = this;
    const title = `${form ? 'Question' : 'Request'} ${shortId(this.id)}${place} · ${timeLeft(waiting.deadline)}`;
    const terms = isRequest(waiting) && !form ? termsOf(waiting, voterIn(waiting, me)) : [];
    const termRows = terms.flatMap((line, index) =>
      block(line.replaceAll('\n', ' '), columns, index === 0 ? 'dim' : undefined),
    );
    if (termRows.length > MAX_TERM_ROWS) {
      termRows.splice(
        MAX_TERM_ROWS - 1,
        termRows.length,
        `  ${oneRow(`… see assent pending ${shortId(this.id)}`, columns - 2)}`,
      );
    }
    const obstacle = this.obstacle(me);
    const keys = obstacle
      ? block(obstacle, columns, 'yellow')
      : block(this.#keys(ready), columns, ready ? 'bold' : 'dim');
    const body = this.#window(columns, height - 1 - termRows.length - keys.length);
    return body && [ruled(title, columns, 'yellow'), ...body, ...termRows, ...keys];
  }

  #keys(ready: boolean): string {
    const { waiting, form } = this;
    const mark = ready ? '▸ ' : '… ';
    if (form) return `${mark}${form.isComplete ? '^Y accept' : 'Type your answer, then Enter'}   ^N decline`;
    const { options, grantable } = waiting as PendingRequest;
    const allow = allowOnce(options);
    const keys = [
      allow && '^Y allow once',
      rejectOnce(options) ? '^N reject' : '^N cancel',
      allow && grantable && '^G allow for this session',
      this.#otherOptions().length > 0 && 'number ^O other option',
    ];
    return mark + keys.filter(Boolean).join('   ');
  }

  #otherOptions(): string[] {
    const options = isRequest(this.waiting) ? this.waiting.options : [];
    const withKeys = [allowOnce(options), rejectOnce(options)];
    return options.flatMap((option, index) =>
      withKeys.includes(option)
        ? []
        : [`Option ${index + 1}: ${option.kind ?? 'of no known kind'}, “${nameOf(option)}”`],
    );
  }

  #bodyRows(columns: number): string[] {
    if (this.form) return quoted(this.form.lines(), columns);
    if (this.#body?.columns !== columns) {
      // The options stand outside the bar, where the agent's text cannot pass for one.
      const options = this.#otherOptions().flatMap((text) => block(revealed(text), columns, 'dim'));
      const evidence = quoted(evidenceOf((this.waiting as PendingRequest).toolCall), columns);
      this.#body = { columns, rows: [...evidence, ...options] };
    }
    return this.#body.rows;
  }

  #window(columns: number, height: number): string[] | undefined {
    const rows = this.#bodyRows(columns);
    this.isClipped = rows.length > height;
    if (!this.isClipped) return rows;
    if (height < MIN_BODY_ROWS) return undefined;
    const room = height - 1;
    this.#top = Math.min(this.#top, rows.length - room);
    const below = rows.length - room - this.#top;
    const hidden = [this.#top > 0 && `${this.#top} above`, below > 0 && `${below} below`].filter(Boolean).join(', ');
    const warning = oneRow(` Rows not shown: ${hidden}. Scroll with ↑ ↓ PgUp PgDn. `, columns);
    return [...rows.slice(this.#top, this.#top + room), paint('yellow', paint('inverse', warning))];
  }
}
