import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sender } from 'ws';
import { textFramesOf } from '../../src/acp/text-frames.ts';

const FINAL_TEXT = { fin: true, opcode: 1, mask: false, readOnly: true, rsv1: false };

test('messages are framed as `ws` frames them, around each size of header and in any script', () => {
  const unit = fc.constantFrom('a', 'é', '語', '😀', '\0', '\ud800');
  const json = fc
    .tuple(unit, fc.constantFrom(8, 126, 2 ** 16), fc.integer({ min: -6, max: 2 }))
    .map(([text, edge, off]) => {
      const bytesEach = Buffer.byteLength(JSON.stringify(text)) - 2;
      return JSON.stringify(text.repeat((edge + off) / bytesEach) + 'a'.repeat((edge + off) % bytesEach));
    });
  const property = fc.property(fc.array(json, { maxLength: 5 }), (texts) => {
    const expected = Buffer.concat(texts.flatMap((text) => Sender.frame(Buffer.from(text), FINAL_TEXT)));
    expect(textFramesOf(texts.map((text) => ({ json: text }))).equals(expected)).toBe(true);
  });
  fc.assert(property, { seed: 4170, numRuns: 500 });
});
