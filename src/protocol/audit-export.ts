// The export formats, for the daemon's route and the command line alike.

import { stringify } from 'csv-stringify/sync';
import type { AuditEntry } from './audit.ts';
import { describeEntry } from './audit-text.ts';
import type { Input, Output } from './operations/index.ts';
import { visible } from './visible.ts';

export type AuditPage = Output<'listAudit'>;
export type AuditQuery = Input<'listAudit'>;
export type ListAudit = (query: AuditQuery) => Promise<AuditPage>;

const FIELDS = ['seq', 'at', 'type', 'outcome', 'person', 'device', 'client', 'address', 'sessionId', 'requestId'];
const CSV_COLUMNS = [...FIELDS, 'subject', 'details', 'hash'];
/** With all text in quotes, a spreadsheet that also splits at `;` finds no new cell to start a formula in. */
const CSV_OPTIONS = { columns: CSV_COLUMNS, escape_formulas: true, quoted_string: true, record_delimiter: '\r\n' };

/** JSON leaves these as they are, but terminals act on them and editors break or reorder lines at them. */
const UNRULY = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

/** Oldest first, up to `last` or the entry that was newest at the start, so that it ends however busy the daemon is. */
export async function* pagesOf(list: ListAudit, query: AuditQuery, last?: number): AsyncGenerator<AuditPage> {
  let page = await list(query);
  const end = last ?? page.head.seq;
  for (;;) {
    yield { ...page, entries: page.entries.filter(({ seq }) => !(seq > end)) };
    if (page.nextCursor === undefined || page.nextCursor >= end) return;
    page = await list({ ...query, cursor: page.nextCursor });
  }
}

function jsonLines({ entries }: AuditPage, filtered: boolean): string {
  // Without the mark, verification would take what a filter left out for entries that were removed.
  const lines = entries.map((entry) => `${JSON.stringify(filtered ? { ...entry, filtered } : entry)}\n`);
  return lines.join('').replace(UNRULY, (unruly) => `\\u${unruly.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function csvRows({ entries, subjects }: AuditPage): string {
  const rowOf = (entry: AuditEntry): unknown[] => {
    const { subject, details } = describeEntry(entry, subjects);
    const cells = [...FIELDS.map((field) => entry[field]), subject, details, entry.hash];
    return cells.map((cell) => (typeof cell === 'string' ? visible(cell) : cell));
  };
  return stringify(entries.map(rowOf), CSV_OPTIONS);
}

export interface ExportFormat {
  mediaType: string;
  /** Whether its pages must be listed with `subjects`. */
  subjects: boolean;
  header: string;
  render(page: AuditPage, filtered: boolean): string;
}

export const EXPORT_FORMATS = {
  jsonl: { mediaType: 'application/x-ndjson', subjects: false, header: '', render: jsonLines },
  csv: { mediaType: 'text/csv', subjects: true, header: `${CSV_COLUMNS.join(',')}\r\n`, render: csvRows },
} satisfies Record<string, ExportFormat>;

/** Yields nothing until the first page has come, so a refusal leaves no half-written export. */
export async function* exportText(
  pages: AsyncIterable<AuditPage>,
  format: ExportFormat,
  filtered: boolean,
): AsyncGenerator<string, void> {
  let { header } = format;
  for await (const page of pages) {
    yield header + format.render(page, filtered);
    header = '';
  }
}
