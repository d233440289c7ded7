import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EventBatch, frameOf } from '../../src/sessions/events/batch.ts';

test('a batch of any size gives back the frames that it was made of', () => {
  const text = fc.tuple(fc.string({ unit: fc.constantFrom('a', 'é', '😀', '\n') }), fc.nat(5000));
  const frame = fc.record({
    id: fc.option(fc.nat(), { nil: undefined }),
    type: fc.constantFrom('session_update', 'notice'),
    json: text.map(([piece, times]) => JSON.stringify(piece.repeat(times))),
  });
  const property = fc.property(fc.array(frame, { maxLength: 12 }), (frames) => {
    const parts = frames.map(({ id, type, json }) => Buffer.from(frameOf(id, type, json)));
    expect(new EventBatch(parts).frames()).toEqual(frames);
  });
  fc.assert(property, { seed: 4170, numRuns: 100 });
});
