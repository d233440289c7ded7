import { pipeline } from 'node:stream/promises';
import { isFiltered } from '../../protocol/audit.ts';
import { EXPORT_FORMATS, exportText, type ListAudit, pagesOf } from '../../protocol/audit-export.ts';
import { AssentError } from '../../protocol/errors.ts';
import { MAX_PAGE_SIZE } from '../../protocol/limits.ts';
import { type AuditFilter, auditFilterSchema, daemonOperations } from '../../protocol/operations/daemon.ts';
import { parseInput } from '../../protocol/operations/define.ts';
import type { TargetOptions } from '../arguments.ts';
import { expand, shortId } from '../client/lookup.ts';
import { connect } from '../connect.ts';
import { remark } from '../output.ts';
import { localStore, readStore } from './audit-sources.ts';
import { TEXT_FORMAT } from './audit-view.ts';

const FORMATS = { ...EXPORT_FORMATS, text: TEXT_FORMAT };
const DEFAULT_TEXT_LIMIT = 50;

interface AuditOptions extends TargetOptions {
  session?: string;
  request?: string;
  limit?: number;
  format: keyof typeof FORMATS;
}

/** The daemon or, if it is not running, its store: the trail is wanted most after something went wrong. */
async function findTrail(options: TargetOptions, node: string | undefined): Promise<ListAudit> {
  try {
    const { listAudit } = connect(options);
    await listAudit({ node, order: 'desc', limit: 1 });
    return listAudit;
  } catch (error) {
    const path = error instanceof AssentError && error.code === 'unreachable' ? localStore(options) : undefined;
    if (!path) throw error;
    const reader = await readStore(path);
    return async (query) => reader.page(parseInput(daemonOperations.listAudit.input, query));
  }
}

/** Where the newest `count` entries lie. The cursor is undefined if there are no more than that. */
async function findNewest(
  list: ListAudit,
  filter: AuditFilter,
  count: number,
): Promise<{ cursor?: number; last?: number; none?: boolean }> {
  let [cursor, last]: (number | undefined)[] = [];
  for (let left = count; ; ) {
    const page = await list({ ...filter, order: 'desc', cursor, limit: Math.min(left, MAX_PAGE_SIZE) });
    last ??= page.head.seq;
    cursor = page.nextCursor;
    left -= page.entries.length;
    if (cursor === undefined) return { last, none: left === count };
    if (left === 0) return { cursor: cursor - 1, last };
  }
}

/** Other commands show only the start of a request's id, and the trail is indexed by the whole. */
async function wholeRequestId(list: ListAudit, node: string | undefined, id: string): Promise<string> {
  if (id !== shortId(id)) return id;
  const known = new Set<string>();
  for (const type of ['request', 'decision'] as const) {
    for await (const { entries } of pagesOf(list, { node, type })) {
      for (const { requestId } of entries) if (requestId?.startsWith(id)) known.add(requestId);
    }
  }
  return expand(id, [...known]) ?? id;
}

export async function showAudit(options: AuditOptions): Promise<void> {
  const filter = parseInput(auditFilterSchema, { ...options, sessionId: options.session, requestId: options.request });
  const format = FORMATS[options.format];
  const limit = options.limit ?? (format === TEXT_FORMAT ? DEFAULT_TEXT_LIMIT : 0);
  const list = await findTrail(options, filter.node);
  filter.requestId &&= await wholeRequestId(list, filter.node, filter.requestId);
  const { cursor, last, none } = limit > 0 ? await findNewest(list, filter, limit) : {};
  if (none && format === TEXT_FORMAT) return remark('No entries match.');

  const pages = pagesOf(list, { ...filter, cursor, subjects: format.subjects }, last);
  const text = exportText(pages, format, isFiltered(filter) || cursor !== undefined);
  await pipeline(text, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  if (cursor !== undefined && options.limit === undefined)
    remark(`These are the newest ${limit}. For all, add --limit 0.`);
}
