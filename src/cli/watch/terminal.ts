import { emitKeypressEvents, type Interface, type Key } from 'node:readline';

/** The second screen, bracketed paste, no cursor and no automatic wrapping; and the way back. */
const ENTER = '\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?2004l\x1b[?1049l';
const ESCAPE_TIMEOUT_MS = 50;

export type Input =
  | { kind: 'text'; text: string }
  /** `name` is such as `up` or `ctrl+y`. `alone` is false if it came in one burst with other input. */
  | { kind: 'key'; name: string; alone: boolean };

/** Owns the screen and the keyboard until it is closed. */
export class Terminal {
  #shown: string[] = [];
  #burst = '';
  #pasting = false;
  #closed = false;

  constructor(private readonly handlers: { input(input: Input): void; resize(): void }) {
    const { stdin, stdout } = process;
    stdin.setRawMode(true).setEncoding('utf8');
    stdin.on('data', (burst: string) => {
      this.#burst = burst;
    });
    emitKeypressEvents(stdin, { escapeCodeTimeout: ESCAPE_TIMEOUT_MS } as unknown as Interface);
    stdin.on('keypress', (_, key: Key) => this.#onKey(key));
    stdout.on('resize', () => {
      this.#shown = [];
      handlers.resize();
    });
    stdout.write(ENTER);
    process.once('exit', () => this.close());
  }

  get size(): { columns: number; rows: number } {
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
  }

  /** Writes the rows that have changed. */
  draw(rows: string[]): void {
    const changes = rows.map((row, index) => (row === this.#shown[index] ? '' : `\x1b[${index + 1};1H\x1b[2K${row}`));
    this.#shown = rows;
    if (!this.#closed) process.stdout.write(changes.join(''));
  }

  ring(): void {
    process.stdout.write('\x07');
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    process.stdout.write(LEAVE);
    process.stdin
      .on('error', () => {})
      .setRawMode(false)
      .pause();
  }

  #onKey({ name, ctrl, meta, sequence = '' }: Key): void {
    const { input } = this.handlers;
    const isBreak = sequence === '\r' || sequence === '\n';
    if (name === 'paste-start' || name === 'paste-end') {
      this.#pasting = name === 'paste-start';
      input({ kind: 'text', text: '' });
    } else if (this.#pasting) input({ kind: 'text', text: isBreak ? '\n' : sequence });
    // A terminal that does not mark pastes still sends their line breaks in one burst with the text.
    else if (isBreak && !/^[^\r\n]*\r$/.test(this.#burst)) input({ kind: 'text', text: '\n' });
    else if (!/\p{Cc}/u.test(sequence)) input({ kind: 'text', text: sequence });
    else
      input({
        kind: 'key',
        name: `${ctrl ? 'ctrl+' : ''}${meta ? 'alt+' : ''}${name}`,
        alone: this.#burst === sequence,
      });
  }
}
