// A stream of text is mostly envelopes that repeat. Packing those costs less than writing them, and saves most of the disk.

import { constants, gunzipSync, gzipSync } from 'node:zlib';

const MIN_PACKED_EVENTS = 16;
/** Larger events are mostly content, which may pack slowly and gain little. */
const MAX_PACKED_BYTES_PER_EVENT = 1024;

/** A batch's frames as its row holds them. */
export interface Packed {
  frames: Buffer;
  /** Set if `frames` is gzip. */
  unpackedBytes: number | null;
}

export function pack(frames: Buffer, events: number): Packed {
  const pays = events >= MIN_PACKED_EVENTS && frames.length <= events * MAX_PACKED_BYTES_PER_EVENT;
  if (!pays) return { frames, unpackedBytes: null };
  return { frames: gzipSync(frames, { level: constants.Z_BEST_SPEED }), unpackedBytes: frames.length };
}

export function unpack({ frames, unpackedBytes }: Packed): Buffer {
  // With a byte to spare, zlib needs no second buffer.
  return unpackedBytes === null ? frames : gunzipSync(frames, { chunkSize: unpackedBytes + 1 });
}
