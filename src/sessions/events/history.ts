import type { DaemonEvent } from '../../protocol/events.ts';
import { MAX_PAGE_BYTES } from '../../protocol/limits.ts';
import type { EventTable } from '../../store/events.ts';
import { EventBatch } from './batch.ts';

/** The latest `limit` events before an id, oldest first. */
export function readHistory(
  table: EventTable,
  sessionId: string,
  before: number,
  limit: number,
): { events: DaemonEvent[]; hasMore: boolean } {
  const newestFirst: DaemonEvent[] = [];
  let bytes = 0;
  let next = before - 1;
  for (let batch = table.batchHolding(sessionId, next); batch; batch = table.batchHolding(sessionId, next)) {
    const frames = new EventBatch(batch.frames).frames().slice(0, next - batch.firstId + 1);
    for (const { json } of frames.reverse()) {
      if (newestFirst.length >= limit || bytes > MAX_PAGE_BYTES)
        return { events: newestFirst.reverse(), hasMore: true };
      newestFirst.push(JSON.parse(json));
      bytes += json.length;
    }
    next = batch.firstId - 1;
  }
  return { events: newestFirst.reverse(), hasMore: false };
}
