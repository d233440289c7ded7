import type { JetStreamManager, StoredMsg } from '@nats-io/jetstream';
import * as z from 'zod';
import { type AuditEntry, auditEntrySchema } from '../../protocol/audit.ts';
import { subjectOf } from '../../protocol/audit-text.ts';
import { parseJson } from '../../protocol/json.ts';
import { MAX_PAGE_BYTES } from '../../protocol/limits.ts';
import type { Output, ParsedInput } from '../../protocol/operations/index.ts';
import { opaque } from '../../protocol/permissions.ts';
import { EMPTY_CHAIN } from '../../store/audit-chain.ts';
import { matchesFilter } from '../../store/audit-index.ts';
import { MAX_ENTRIES_PER_MESSAGE } from '../audit-outbox.ts';
import { MAX_MESSAGE_BYTES, PIECE_BYTES } from '../pieces.ts';
import { AUDIT_STREAM, from, nodeIn } from '../subjects.ts';

/** JetStream has no index of people or outcomes. A page ends after this many messages, however few entries matched. */
const MAX_MESSAGES_PER_PAGE = 2000;

/** An entry is checked but kept as it came, since its hash depends on the order of its keys. */
const entriesSchema = z
  .array(opaque<AuditEntry>().refine((entry) => auditEntrySchema.safeParse(entry).success))
  .max(MAX_ENTRIES_PER_MESSAGE);

const messageSchema = z.object({
  head: z.object({ seq: z.number(), hash: z.string() }),
  previous: z.number(),
  entries: z.unknown().optional(),
  parts: z
    .array(z.int())
    .max(MAX_MESSAGE_BYTES / PIECE_BYTES)
    .optional(),
});

type Chunk = z.infer<typeof messageSchema> & { streamSeq: number; node: string; bytes: number };

const NO_ENTRIES = { head: EMPTY_CHAIN, previous: 0 };

/** What a node wrote that makes no sense holds no entries, and verification then reports them as removed. */
function chunkOf({ seq, subject, data }: StoredMsg): Chunk {
  const place = { streamSeq: seq, node: nodeIn(subject), bytes: data.length };
  try {
    return { ...messageSchema.parse(parseJson(Buffer.from(data).toString())), ...place };
  } catch {
    return { ...NO_ENTRIES, ...place };
  }
}

/**
 * Reads the nodes' audit chains from JetStream. One node's is served as that node would serve it, so it verifies.
 * All together come in the order of their arrival, and are numbered by it.
 */
export class AuditTrail {
  constructor(private readonly manager: JetStreamManager) {}

  async page({
    order,
    cursor,
    limit,
    subjects,
    node,
    ...filter
  }: ParsedInput<'listAudit'>): Promise<Output<'listAudit'>> {
    const subject = from(node ?? '*', 'audit');
    const last = await this.#get({ last_by_subj: subject });
    const page: Output<'listAudit'> = { entries: [], head: EMPTY_CHAIN };
    if (!last) return page;
    page.head = node ? last.head : { seq: (last.streamSeq + 1) * MAX_ENTRIES_PER_MESSAGE - 1, hash: '' };

    const step = order === 'asc' ? 1 : -1;
    let position = cursor ?? (order === 'asc' ? 0 : page.head.seq + 1);
    const start = node
      ? await this.#search(subject, position + step, last)
      : Math.floor(position / MAX_ENTRIES_PER_MESSAGE);
    const read = { messages: 0, bytes: 0 };
    let bytes = 0;
    reading: for await (const chunk of this.#walk(subject, Math.min(Math.max(start, 1), last.streamSeq), order)) {
      const entries = await this.#entriesOf(chunk, node === undefined, read);
      for (const entry of order === 'asc' ? entries : entries.reverse()) {
        if ((entry.seq - position) * step <= 0) continue;
        if (page.entries.length === limit || bytes > MAX_PAGE_BYTES) {
          page.nextCursor = position;
          break reading;
        }
        position = entry.seq;
        if (!matchesFilter(entry, filter)) continue;
        page.entries.push(entry);
        bytes += JSON.stringify(entry).length;
      }
      if (read.messages < MAX_MESSAGES_PER_PAGE && read.bytes < MAX_MESSAGE_BYTES) continue;
      if (!node) position = chunk.streamSeq * MAX_ENTRIES_PER_MESSAGE + (step > 0 ? MAX_ENTRIES_PER_MESSAGE - 1 : 0);
      if (position === cursor) throw new Error(`the audit trail of ${node} makes no sense after entry ${cursor}`);
      page.nextCursor = position;
      break;
    }
    if (subjects) page.subjects = subjectsIn(page.entries);
    return page;
  }

  async #get(query: Parameters<JetStreamManager['streams']['getMessage']>[1]): Promise<Chunk | undefined> {
    const message = await this.manager.streams.getMessage(AUDIT_STREAM, query);
    return message ? chunkOf(message) : undefined;
  }

  #firstFrom(subject: string, seq: number): Promise<Chunk | undefined> {
    return this.#get({ seq, next_by_subj: subject } as { seq: number });
  }

  /** The place in the stream of the message that holds a chain's entry. */
  async #search(subject: string, entrySeq: number, last: Chunk): Promise<number> {
    let [low, found] = [1, last.streamSeq];
    for (let high = found - 1; low <= high; ) {
      const middle = Math.floor((low + high) / 2);
      const chunk = (await this.#firstFrom(subject, middle)) ?? last;
      if (chunk.head.seq < entrySeq) low = chunk.streamSeq + 1;
      else [found, high] = [chunk.streamSeq, middle - 1];
    }
    return found;
  }

  async *#walk(subject: string, start: number, order: 'asc' | 'desc'): AsyncGenerator<Chunk> {
    for (let seq = start; seq > 0; ) {
      const chunk = await this.#firstFrom(subject, seq);
      if (!chunk) return;
      yield order === 'asc' || chunk.streamSeq === seq ? chunk : { ...NO_ENTRIES, streamSeq: seq, node: '', bytes: 0 };
      if (order === 'asc') seq = chunk.streamSeq + 1;
      else seq = subject.includes('*') || !(chunk.previous < seq) ? seq - 1 : chunk.previous;
    }
  }

  async #entriesOf(
    { entries, parts, node, streamSeq, bytes }: Chunk,
    merged: boolean,
    read: { messages: number; bytes: number },
  ): Promise<AuditEntry[]> {
    read.messages += 1 + (parts?.length ?? 0);
    read.bytes += bytes + (parts?.length ?? 0) * PIECE_BYTES;
    const pieces: Uint8Array[] = [];
    for (const seq of parts ?? []) {
      const part = await this.manager.streams.getMessage(AUDIT_STREAM, { seq });
      if (part?.subject === from(node, 'audit-part')) pieces.push(part.data);
    }
    try {
      const own = entriesSchema.parse(parts ? parseJson(Buffer.concat(pieces).toString()) : entries);
      const renumbered = (entry: AuditEntry, index: number): AuditEntry => ({
        ...entry,
        seq: streamSeq * MAX_ENTRIES_PER_MESSAGE + index,
        node,
        nodeSeq: entry.seq,
        // Tells verification that this is a view of several chains, not one with gaps.
        filtered: true,
      });
      return merged ? own.map(renumbered) : own;
    } catch {
      return [];
    }
  }
}

/** Only from the requests on the page itself: finding an earlier one would take a search of the stream. */
function subjectsIn(entries: AuditEntry[]): Record<string, string> {
  const requests = entries.filter(({ type }) => type === 'request');
  return Object.fromEntries(requests.map((request) => [request.requestId, subjectOf(request)]));
}
