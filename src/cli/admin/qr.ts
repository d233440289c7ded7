import { renderUnicodeCompact } from 'uqr';

/** Cameras need dark modules on a light ground, whatever the terminal's own colours are. */
const WHITE_ON_BLACK = '\x1b[97;40m';
const RESET = '\x1b[0m';

/** A QR code for a terminal, two modules to a line, with no final newline. */
export function qrCode(text: string): string {
  const lines = renderUnicodeCompact(text, { border: 2 }).split('\n');
  const coloured = process.stdout.isTTY && process.stdout.hasColors();
  return lines.map((line) => (coloured ? `${WHITE_ON_BLACK}${line}${RESET}` : line)).join('\n');
}
