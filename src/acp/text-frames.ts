import { type Outgoing, oncePerObject } from './peer.ts';

const FINAL_TEXT_FRAME = 0x81;
const SHORT_FRAME = 126;
const LONG_FRAME = 2 ** 16;

/** Zeros in the place of a frame's header, whose size goes by the text's bytes: one to three for each character. */
function roomForHeader(json: string): string {
  const bytes = json.length >= SHORT_FRAME && 3 * json.length < LONG_FRAME ? json.length : Buffer.byteLength(json);
  return bytes < SHORT_FRAME ? '\0\0' : bytes < LONG_FRAME ? '\0\0\0\0' : '\0'.repeat(10);
}

/** Text frames (RFC 6455, 5.2) in one buffer, encoded in one call. `ws` would frame each message anew for each reader. */
export const textFramesOf = oncePerObject((messages: readonly Outgoing[]): Buffer => {
  const frames = Buffer.from(messages.map(({ json }) => roomForHeader(json) + json).join(''));
  // JSON holds no raw zero, so each text runs from one header's room to the next.
  for (let at = 0; at < frames.length; ) {
    let start = at;
    while (frames[start] === 0) start++;
    const next = frames.indexOf(0, start);
    const length = (next < 0 ? frames.length : next) - start;
    frames[at] = FINAL_TEXT_FRAME;
    if (length < SHORT_FRAME) frames[at + 1] = length;
    else if (length < LONG_FRAME) frames.writeUInt16BE(length, frames.writeUInt8(126, at + 1));
    else frames.writeBigUInt64BE(BigInt(length), frames.writeUInt8(127, at + 1));
    at = start + length;
  }
  return frames;
});
