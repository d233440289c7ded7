// What commands print, and how they end. Text from agents and users reaches the terminal only through `visible`.

import { AssentError, messageOf } from '../protocol/errors.ts';
import { visible } from '../protocol/visible.ts';

export const EXIT = {
  ok: 0,
  failed: 1,
  /** A bad flag or argument, an ambiguous id included. */
  usage: 2,
  unreachable: 3,
  /** The credential, the role or the policy does not allow it. */
  refused: 4,
  notFound: 5,
  alreadyDecided: 6,
  /** The vote counts, and the request needs more. */
  undecided: 7,
  /** The turn was cancelled or cut short. */
  unfinished: 8,
} as const;

export function exitCodeOf(error: unknown): number {
  if (!(error instanceof AssentError) || error.code === 'invalid_settings') return EXIT.failed;
  if (error.code === 'permission_already_resolved') return EXIT.alreadyDecided;
  if (error.code === 'unreachable' || error.code === 'shutting_down') return EXIT.unreachable;
  const byStatus: Record<number, number> = {
    400: EXIT.usage,
    401: EXIT.refused,
    403: EXIT.refused,
    404: EXIT.notFound,
  };
  return byStatus[error.status] ?? EXIT.failed;
}

/** Turns a command's failure into a message and an exit code. */
export function reportFailures(command: Promise<unknown>): void {
  // A reader that has had enough, such as `head`, is no failure, and neither is a terminal that was closed.
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => {
    if (code !== 'EPIPE' && code !== 'EIO') process.exitCode = EXIT.failed;
  });

  command.catch((error: unknown) => {
    const code = error instanceof AssentError ? ` [${error.code}]` : '';
    process.stderr.write(`assent: ${visible(messageOf(error), { multiline: true })}${code}\n`);
    process.exitCode = exitCodeOf(error);
  });
}

const STYLES = {
  bold: [1, 22],
  dim: [2, 22],
  inverse: [7, 27],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;

export type Style = keyof typeof STYLES;

/** Styles text that is already safe to show, if stdout is a terminal and NO_COLOR is not set. */
export function paint(style: Style | undefined, text: string): string {
  if (style === undefined || !process.stdout.isTTY || process.env.NO_COLOR || process.env.TERM === 'dumb') return text;
  const [on, off] = STYLES[style];
  return `\x1b[${on}m${text}\x1b[${off}m`;
}

/** Prints one line, with any hidden characters and line breaks in it spelled out. */
export function print(text = '', style?: Style): void {
  process.stdout.write(`${paint(style, visible(text))}\n`);
}

/** Like `print`, on stderr, for what is not the command's result. */
export function remark(text: string): void {
  process.stderr.write(`${visible(text)}\n`);
}

const escaped = (character: string): string =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

/** Prints the exact value. Hidden characters become JSON escapes, which a parser reads back and a terminal ignores. */
export function printJson(value: unknown): void {
  const json = JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined);
  const safe = json.replace(/[^\n -~]/gu, (character) =>
    visible(character) === character ? character : escaped(character),
  );
  process.stdout.write(`${safe}\n`);
}

export type Cell = string | number | undefined;

/** Prints aligned columns. Nothing is clipped, so free text belongs in the last one. */
export function printTable(headings: readonly string[], rows: readonly (readonly Cell[])[]): void {
  const lines = [headings, ...rows].map((row) => row.map((cell) => visible(`${cell ?? '-'}`)));
  const widths = headings.map((_, column) =>
    lines.reduce((width, line) => Math.max(width, line[column]?.length ?? 0), 0),
  );
  const [heading = '', ...body] = lines.map((line) =>
    line.map((cell, column) => (column === line.length - 1 ? cell : cell.padEnd(widths[column] ?? 0))).join('  '),
  );
  process.stdout.write(`${[paint('dim', heading), ...body].join('\n')}\n`);
}

/** Such as `45s`, `4m 05s`, `3d 2h` or `12h`. */
export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  if (days > 0) return hours % 24 ? `${days}d ${hours % 24}h` : `${days}d`;
  if (hours > 0) return minutes % 60 ? `${hours}h ${minutes % 60}m` : `${hours}h`;
  if (minutes > 0) return seconds % 60 ? `${minutes}m ${`${seconds % 60}`.padStart(2, '0')}s` : `${minutes}m`;
  return `${seconds}s`;
}
