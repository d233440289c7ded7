import { randomUUID } from 'node:crypto';
import { messageOf } from '../../protocol/errors.ts';
import type { Onlooker } from '../../protocol/explain.ts';
import { Inbox } from '../../protocol/inbox.ts';
import { SessionView } from '../../protocol/session-view.ts';
import { shortId } from '../client/lookup.ts';
import type { Line } from '../display/evidence.ts';
import { paint } from '../output.ts';
import type { Actions } from './actions.ts';
import { Card, idOf, type Waiting } from './card.ts';
import { Draft } from './draft.ts';
import { SafetyCatch } from './safety-catch.ts';
import { type Input, Terminal } from './terminal.ts';
import { block, oneRow, ruled } from './text.ts';
import { Transcript } from './transcript.ts';

const FRAME_MS = 30;
const MIN_COLUMNS = 30;
const MAX_NOTICE_ROWS = 2;
/** Control keys, because no prompt holds one, however its typing is timed. */
const VOTE_KEYS = ['ctrl+y', 'ctrl+g', 'ctrl+n', 'ctrl+o'];

/** Only a draft that starts like this goes with a vote. Any other is a prompt in the making. */
const COMMENT_MARK = '//';

/** What `assent watch` shows, and what each key does. */
export class Screen {
  readonly view = new SessionView();
  /** Over all sessions. */
  readonly inbox = new Inbox();
  connected = false;
  notice: Line | undefined;
  readonly terminal = new Terminal({ input: (input) => this.#onInput(input), resize: () => this.refresh() });
  readonly #transcript = new Transcript(this.view.items, () => this.me().publicClientId);
  readonly #draft = new Draft();
  readonly #catch = new SafetyCatch();
  #card: Card | undefined;
  /** The question that was on screen when the draft was begun. Without one, the draft is a prompt. */
  #answering: Card | undefined;
  /** A prompt that may have arrived keeps its key, so that sending it again cannot run it twice. */
  #unconfirmed: { text: string; key: string } | undefined;
  #nextFrame: NodeJS.Timeout | undefined;

  constructor(
    private readonly sessionId: string,
    private readonly me: () => Onlooker,
    private readonly actions: Actions,
    private readonly quit: () => void,
  ) {}

  refresh(): void {
    this.#nextFrame ??= setTimeout(() => {
      this.#nextFrame = undefined;
      this.#draw();
    }, FRAME_MS).unref();
  }

  get #waiting(): Waiting[] {
    const { pending, questions } = this.inbox.snapshot();
    return [...pending, ...questions].filter(({ sessionId }) => sessionId === this.sessionId);
  }

  /** Stays with the card on screen for as long as it waits. */
  #chooseCard(step = 0): void {
    const all = this.#waiting;
    const waiting = all[Math.max(0, all.findIndex((other) => idOf(other) === this.#card?.id) + step) % all.length];
    if (waiting && this.#card?.id === idOf(waiting)) this.#card.waiting = waiting;
    else {
      if (waiting && step === 0) this.terminal.ring();
      this.#card = waiting && new Card(waiting);
    }
  }

  #draw(): void {
    this.#chooseCard();
    const { columns, rows } = this.terminal.size;
    const [card, all, me] = [this.#card, this.#waiting, this.me()];
    const enter = (this.#draft.text === '' ? card?.form : this.#answering) ? 'answer' : 'prompt';
    const footer = [
      ...(this.notice ? block(this.notice.text, columns, this.notice.style).slice(0, MAX_NOTICE_ROWS) : []),
      ruled(this.#status(), columns, this.connected ? 'dim' : 'red'),
      ...this.#draft.rows(columns, this.#placeholder()),
      paint(
        'dim',
        oneRow(
          `  Enter ${enter}   ^X cancel turn   ↑↓ scroll${all.length > 1 ? '   Tab next' : ''}   ^C quit`,
          columns,
        ),
      ),
    ];
    const height = Math.max(0, rows - footer.length);
    const place = all.length > 1 ? ` (${all.findIndex((other) => idOf(other) === card?.id) + 1} of ${all.length})` : '';
    const ready = card !== undefined && this.#catch.isOff(card.id, performance.now());
    const shown = columns >= MIN_COLUMNS ? card?.rows(me, { columns, height, place, ready }) : undefined;
    const cardRows =
      shown ?? (card ? block('Something is waiting. Enlarge the window to see it.', columns, 'yellow') : []);
    const transcript = this.#transcript.rows(columns, Math.max(0, height - cardRows.length));
    this.terminal.draw([...transcript, ...cardRows, ...footer].slice(-rows));
    this.#catch.show(shown && this.connected ? card?.id : undefined, performance.now());
  }

  #placeholder(): string {
    const card = this.#card;
    if (card?.form) return card.form.isComplete ? 'Type a prompt' : 'Your answer';
    return card ? `Type a prompt, or ${COMMENT_MARK} and a comment for your vote` : 'Type a prompt';
  }

  #status(): string {
    const { runningPromptId, queue, mode } = this.view;
    const here = this.#waiting.length;
    const elsewhere = this.inbox.requests.size + this.inbox.questions.size - here;
    const activity = here > 0 ? 'waiting' : runningPromptId ? 'working' : 'idle';
    return [
      this.connected ? activity : 'reconnecting',
      this.#transcript.isLookingBack && 'scrolled back',
      queue.length > 0 && `${queue.length} queued`,
      elsewhere > 0 && `${elsewhere} waiting in other sessions`,
      `session ${shortId(this.sessionId)}`,
      mode && `mode ${mode}`,
      this.me().name,
    ]
      .filter(Boolean)
      .join(' · ');
  }

  #onInput(input: Input): void {
    this.notice = undefined;
    if (this.#draft.text === '') this.#answering = this.#card?.form ? this.#card : undefined;
    if (input.kind === 'text') this.#draft.insert(input.text);
    if (input.kind === 'text' || this.#draft.edit(input.name)) this.#catch.noteTyping(performance.now());
    else if (VOTE_KEYS.includes(input.name)) this.#attempt(() => this.#vote(input.name, input.alone));
    else this.#onKey(input.name);
    this.refresh();
  }

  #onKey(name: string): void {
    const page = Math.ceil(this.terminal.size.rows / 3);
    const distance = { up: -1, down: 1, pageup: -page, pagedown: page }[name];
    if (distance) (this.#card?.isClipped ? this.#card : this.#transcript).scroll(distance);
    else if (name === 'tab') this.#chooseCard(1);
    else if (name === 'return') this.#attempt(() => this.#send());
    else if (name === 'ctrl+x') this.#attempt(() => this.actions.cancel());
    else if (name === 'ctrl+c' && this.#draft.text !== '') this.#draft.clear();
    else if ((name === 'ctrl+c' || name === 'ctrl+d') && this.#draft.text === '') this.quit();
  }

  async #vote(key: string, alone: boolean): Promise<string | undefined> {
    const card = this.#card;
    const counts = this.#catch.press(card?.id, alone, performance.now());
    if (!card) throw new Error('Nothing is waiting.');
    const obstacle = this.connected ? card.obstacle(this.me()) : 'There is no connection, so nothing was sent.';
    if (obstacle) throw new Error(obstacle);
    if (!counts)
      throw new Error('Not counted: it came too soon after typing or a new request. Read, then press again.');
    const typed = this.#draft.text.trim();
    const comment = !card.form && typed.startsWith(COMMENT_MARK) ? typed.slice(COMMENT_MARK.length).trim() : '';
    let result: string | undefined;
    if (key === 'ctrl+o') result = await this.actions.choose(card, typed);
    else if (key === 'ctrl+n') result = await this.actions.refuse(card, comment || undefined);
    else result = await this.actions.allow(card, key === 'ctrl+g', comment || undefined);
    if (key === 'ctrl+o' || comment) this.#draft.clear();
    return result;
  }

  async #send(): Promise<string | undefined> {
    const [{ text }, card] = [this.#draft, this.#answering];
    const isDeliberate = this.#catch.press(card?.id, true, performance.now());
    // Enter alone skips an optional field, which a stray one must not do.
    if (text === '' && !isDeliberate) return undefined;
    if (card?.form) {
      this.#answering = undefined;
      if (card !== this.#card) throw new Error('That question is gone. Press Enter again to send this as a prompt.');
      if (!card.form.isComplete) {
        this.#answering = card;
        card.form.fill(text);
        this.#draft.clear();
        return card.form.isComplete ? this.actions.allow(card) : undefined;
      }
    }
    if (text.trim() === '') return undefined;
    const key = this.#unconfirmed?.text === text ? this.#unconfirmed.key : randomUUID();
    this.#draft.clear();
    this.#transcript.scroll(Number.POSITIVE_INFINITY);
    try {
      await this.actions.prompt(text, key);
      this.#unconfirmed = undefined;
    } catch (error) {
      this.#unconfirmed = { text, key };
      this.#draft.insert(text);
      throw error;
    }
    return undefined;
  }

  #attempt(action: () => Promise<string | undefined>): void {
    const tell = (text: string | undefined, style: Line['style']): void => {
      if (text) this.notice = { text, style };
      this.refresh();
    };
    action().then(
      (text) => tell(text, 'green'),
      (error: unknown) => tell(messageOf(error), 'red'),
    );
  }
}
