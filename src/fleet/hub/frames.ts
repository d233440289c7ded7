import { isObject } from '../../protocol/acp.ts';
import { EventBatch } from '../../sessions/events/batch.ts';

const optionalText = (key: string): string => String.raw`(?:"${key}":"[^"\\\x00-\x1f]*",)?`;

/** A frame exactly as `frameOf` and `envelopeOf` write it. Matching it is several times cheaper than encoding anew. */
const FRAME = new RegExp(
  String.raw`(?:id: \d+\n)?event: (?!pending_snapshot\n)(\w+)\ndata: \{(?:"id":\d+,)?"v":1,"type":"\1",` +
    ['promptId', 'originatorClientId', 'person'].map(optionalText).join('') +
    String.raw`"_meta":\{"serverTimestamp":\d+\},"data":([^\n\r]*)\}\n\n`,
  'y',
);

/**
 * Throws unless these are all well-formed events of this session. Transports splice frames into their own messages
 * unparsed, so unchecked ones would let a node write requests to an editor, or speak for another's session.
 */
export function checkedBatch(bytes: Buffer, sessionId: string): EventBatch {
  const text = bytes.toString();
  for (FRAME.lastIndex = 0; FRAME.lastIndex < text.length; ) {
    const data: unknown = JSON.parse(FRAME.exec(text)?.[2] ?? 'null');
    if (!isObject(data) || (data.sessionId ?? sessionId) !== sessionId) {
      throw new Error(`a node sent something that is no event of the session ${sessionId}`);
    }
  }
  return new EventBatch(bytes);
}
