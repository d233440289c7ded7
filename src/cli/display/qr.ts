import { renderUnicodeCompact } from 'uqr';
import { visible } from '../../protocol/visible.ts';
import { isLoopback } from '../../rest/gate.ts';
import { paint } from '../output.ts';

/** Cameras need dark modules on a light ground, whatever the terminal's own colours are. */
const WHITE_ON_BLACK = '\x1b[97;40m';
const RESET = '\x1b[0m';

/** A QR code for a terminal, two modules to a line, with no final newline. */
export function qrCode(text: string): string {
  const lines = renderUnicodeCompact(text, { border: 2 }).split('\n');
  const coloured = process.stdout.isTTY && process.stdout.hasColors();
  return lines.map((line) => (coloured ? `${WHITE_ON_BLACK}${line}${RESET}` : line)).join('\n');
}

/** An invitation link, with its QR code if a phone could follow it. */
export function linkLines(link: string): string[] {
  const shown = paint('cyan', visible(link));
  if (!isLoopback(new URL(link).hostname)) return ['', qrCode(link), '', shown, ''];
  return ['', shown, '', 'It works only on the daemon’s machine. For other devices, start it with --public-url.'];
}
