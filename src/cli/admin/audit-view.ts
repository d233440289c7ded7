import { type AuditEntry, shortSessionId } from '../../protocol/audit.ts';
import type { ExportFormat } from '../../protocol/audit-export.ts';
import { describeEntry } from '../../protocol/audit-text.ts';
import { visible } from '../../protocol/visible.ts';
import { paint, type Style } from '../output.ts';
import { localTime } from './time.ts';

/** Fixed, so that a trail of any length can be printed as it arrives. */
const COLUMNS = { SEQ: 5, TIME: 19, SESSION: 8, WHO: 8, EVENT: 14 };
const WIDTHS = Object.values(COLUMNS);

const STYLES: Record<string, Style> = {
  allowed: 'green',
  rejected: 'red',
  refused: 'red',
  cancelled: 'yellow',
  unasked: 'yellow',
};
const VOTES: Record<string, string> = { allowed: 'votes allow', rejected: 'votes reject', cancelled: 'cancels' };

const columns = (cells: string[]): string =>
  cells.map((cell, column) => `${visible(cell).padEnd(WIDTHS[column] ?? 0)}  `).join('');

function eventOf({ type, outcome }: AuditEntry): string {
  if (type === 'vote') return VOTES[outcome ?? ''] ?? type;
  if (type === 'decision') return outcome?.toUpperCase() ?? type;
  return String(type).replace('_', ' ');
}

function lineOf(entry: AuditEntry, subjects: Record<string, string> | undefined): string {
  const { seq, at, sessionId = '-', person = '-', outcome = '' } = entry;
  const { subject, details } = describeEntry(entry, subjects);
  const start = columns([`${seq}`, localTime(at), shortSessionId(sessionId), person, eventOf(entry)]);
  // In quotes, with its own quotes escaped, a command cannot pass for the details that follow it.
  const quoted = subject && visible(JSON.stringify(subject));
  const rest = [quoted, details && paint(quoted ? 'dim' : undefined, visible(details))].filter(Boolean).join('  ');
  return `${`${paint(STYLES[outcome], start)}${rest}`.trimEnd()}\n`;
}

/** The trail for a terminal: one line an entry. */
export const TEXT_FORMAT: ExportFormat = {
  mediaType: 'text/plain',
  subjects: true,
  header: `${paint('dim', `${columns(Object.keys(COLUMNS))}WHAT`)}\n`,
  render: ({ entries, subjects }) => entries.map((entry) => lineOf(entry, subjects)).join(''),
};
