import { hash as digest } from 'node:crypto';
import { isObject } from '../protocol/acp.ts';

export interface ChainHead {
  seq: number;
  hash: string;
}

export const EMPTY_CHAIN: ChainHead = { seq: 0, hash: '0'.repeat(64) };

export const chainHash = (previous: string, body: string): string => digest('sha256', previous + body, 'hex');

/** A head that was written down earlier. With its number, a cut trail can be told from a rewritten one. */
export interface RecordedHead {
  seq?: number | undefined;
  hash: string;
}

export type Damage = 'changed' | 'unreadable' | 'removed' | 'reordered' | 'repeated' | 'cut' | 'rewritten';

export type Verification =
  | { status: 'intact'; head: ChainHead }
  /** `seq` is the first entry that is affected. For `rewritten` it is the recorded one: it or any before it. */
  | { status: 'broken'; damage: Damage; seq: number }
  | { status: 'unverifiable'; reason: 'filtered' | 'empty' };

const broken = (damage: Damage, seq: number): Verification => ({ status: 'broken', damage, seq });

/** Checks a whole trail, oldest entry first, in constant memory. An item that could not be read is undefined. */
export async function verifyChain(
  entries: AsyncIterable<unknown> | Iterable<unknown>,
  recorded?: RecordedHead,
): Promise<Verification> {
  let head = EMPTY_CHAIN;
  let passedRecorded = false;
  /** Set at a gap. The rest is then read only to see whether the entry turns up later. */
  let missing: number | undefined;

  for await (const entry of entries) {
    if (missing !== undefined) {
      if (isObject(entry) && entry.seq === missing) return broken('reordered', missing);
      continue;
    }
    const seq = head.seq + 1;
    if (!isObject(entry) || typeof entry.seq !== 'number') return broken('unreadable', seq);
    if (seq === 1 && entry.filtered === true) return { status: 'unverifiable', reason: 'filtered' };

    const { hash: stated, ...body } = entry;
    // Hashed under the number that it should have, an entry that was only renumbered still matches.
    const hash = chainHash(head.hash, JSON.stringify({ ...body, seq }));
    if (entry.seq === seq ? hash !== stated : hash === stated) return broken('changed', seq);
    if (entry.seq < seq) return broken('repeated', entry.seq);
    if (entry.seq > seq) {
      missing = seq;
      continue;
    }
    head = { seq, hash };
    if (hash === recorded?.hash) passedRecorded = true;
    else if (seq === recorded?.seq) return broken('rewritten', seq);
  }

  if (missing !== undefined) return broken('removed', missing);
  if (recorded && !passedRecorded) {
    return recorded.seq === undefined ? broken('rewritten', head.seq) : broken('cut', head.seq + 1);
  }
  return head.seq === 0 ? { status: 'unverifiable', reason: 'empty' } : { status: 'intact', head };
}
