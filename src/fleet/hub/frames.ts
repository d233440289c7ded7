import * as z from 'zod';
import { isObject, type JsonObject } from '../../protocol/acp.ts';
import type { EventType } from '../../protocol/events.ts';
import { EventBatch, frameOf } from '../../sessions/events/batch.ts';

/** In the order of `envelopeOf`. */
const envelopeSchema = z.object({
  id: z.int().optional(),
  v: z.literal(1),
  type: z.string().regex(/^(?!pending_snapshot$)\w+$/),
  promptId: z.string().optional(),
  originatorClientId: z.string().optional(),
  person: z.string().optional(),
  _meta: z.object({ serverTimestamp: z.number() }),
  data: z.custom<JsonObject>(isObject),
});

/**
 * Encodes a node's frames anew, and throws unless all are events of this session. Transports splice frames into their
 * own messages unparsed, so raw ones would let a node write requests to an editor, or speak for another's session.
 */
export function checkedBatch(bytes: Buffer, sessionId: string): EventBatch {
  let text = '';
  for (const { json } of new EventBatch(bytes).frames()) {
    const event = envelopeSchema.parse(JSON.parse(json));
    if ((event.data.sessionId ?? sessionId) !== sessionId) throw new Error('an event is of another session');
    text += frameOf(event.id, event.type as EventType, JSON.stringify(event));
  }
  return new EventBatch(Buffer.from(text));
}
