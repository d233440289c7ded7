import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { isFiltered } from '../protocol/audit.ts';
import type { ListAudit } from '../protocol/audit-export.ts';
import { auditFilterSchema } from '../protocol/operations/daemon.ts';
import { parseInput } from '../protocol/operations/define.ts';
import type { Sessions } from '../sessions/interface.ts';
import type { HttpServer } from './server.ts';

/** A download that takes nothing for this long is dropped, with the page that it holds. */
const MAX_STALL_MS = 60_000;

/** Serves the audit trail as a file, a page at a time. A failure half-way breaks the connection, so it shows. */
export function addAuditExport(server: HttpServer, sessions: Sessions): void {
  server.route('GET /audit/export', async ({ request, response, parameters }) => {
    const caller = server.gate.callerOf(request);
    const schema = auditFilterSchema.extend({ format: z.enum(['jsonl', 'csv']).default('jsonl') });
    const { format: extension, ...filter } = parseInput(schema, parameters);
    const { EXPORT_FORMATS, exportText, pagesOf } = await import('../protocol/audit-export.ts');
    const format = EXPORT_FORMATS[extension];

    const list: ListAudit = async (query) => {
      // A fast reader never fills the socket, and would otherwise keep approvals waiting.
      await setImmediate();
      return sessions.call('listAudit', caller, query);
    };
    const text = exportText(pagesOf(list, { ...filter, subjects: format.subjects }), format, isFiltered(filter));
    const first = await text.next();
    response.setTimeout(MAX_STALL_MS).writeHead(200, {
      'content-type': `${format.mediaType}; charset=utf-8`,
      'content-disposition': `attachment; filename="assent-audit.${extension}"`,
      'cache-control': 'no-store',
      'x-content-type-options': 'nosniff',
    });
    response.write(first.value ?? '');
    await pipeline(text, response).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
    });
  });
}
