// Finds audit entries by any combination of filters. The trail is cut into blocks, and each block has a bitmap for
// every term in it, such as `person=ana`. A search intersects bitmaps, so its cost does not depend on how many entries
// nearly match. A block is written once, when it is full; until then it is in memory and can be rebuilt from the trail.

import { isObject, type JsonObject } from '../protocol/acp.ts';
import { type AuditEntry, shortSessionId } from '../protocol/audit.ts';
import type { AuditFilter } from '../protocol/operations/daemon.ts';
import { listOf } from '../protocol/tool-call.ts';
import type { Database } from './database.ts';
import type { Change } from './journal.ts';

export const BLOCK_SIZE = 1024;

const MAX_OFFERED = 32 * BLOCK_SIZE;
const FIELDS = ['person', 'sessionId', 'requestId', 'type', 'outcome'] as const;
const WHOLE_BLOCK = (1n << BigInt(BLOCK_SIZE)) - 1n;
/** Times are compared as text, and these sort before and after all of them. */
const [DAWN, DUSK] = ['', '~'];

export type Order = 'asc' | 'desc';

interface Span {
  earliest: string;
  latest: string;
}

interface Block extends Span {
  bitmaps: Map<string, bigint>;
}

const blockOf = (seq: number): number => Math.floor(seq / BLOCK_SIZE);
const bitOf = (seq: number): bigint => 1n << BigInt(seq % BLOCK_SIZE);

function termsOf(fields: JsonObject): string[] {
  const terms: string[] = [];
  for (const field of FIELDS) if (typeof fields[field] === 'string') terms.push(`${field}=${fields[field]}`);
  return terms;
}

/** An entry is also found by its short session id, and by its voters, its granters and whom it invites or revokes. */
function termsOfEntry(fields: JsonObject): string[] {
  const { sessionId, votes, grantedBy, name } = fields;
  const terms = termsOf(fields);
  if (typeof sessionId === 'string') terms.push(`sessionId=${shortSessionId(sessionId)}`);
  for (const person of [...listOf(votes).map((vote) => isObject(vote) && vote.person), ...listOf(grantedBy), name]) {
    if (typeof person === 'string') terms.push(`person=${person}`);
  }
  return terms;
}

/** What a search would say of one entry, for a trail that has no index. */
export function matchesFilter(entry: AuditEntry, filter: AuditFilter): boolean {
  const terms = termsOfEntry(entry);
  const at = Date.parse(entry.at);
  const isInTime = !(at < Date.parse(filter.since ?? '')) && !(at >= Date.parse(filter.until ?? ''));
  return isInTime && termsOf(filter).every((term) => terms.includes(term));
}

/** A damaged entry has no terms. Verification is what reports it. */
function fieldsIn(body: string): JsonObject {
  try {
    return { ...JSON.parse(body) };
  } catch {
    return {};
  }
}

function seqsIn(block: number, bits: bigint): number[] {
  const digits = bits.toString(2);
  const seqs: number[] = [];
  for (let at = digits.indexOf('1'); at >= 0; at = digits.indexOf('1', at + 1)) {
    seqs.push(block * BLOCK_SIZE + digits.length - 1 - at);
  }
  return seqs.reverse();
}

export class AuditIndex {
  readonly #unsaved = new Map<number, Block>();
  #offered: [seq: number, at: string, fields: JsonObject][] = [];
  /** The last entry that is indexed, on disk or in memory. */
  #through: number;

  constructor(private readonly database: Database) {
    const saved = database.get<{ block: number }>('SELECT block FROM audit_blocks ORDER BY block DESC LIMIT 1');
    this.#through = saved ? (saved.block + 1) * BLOCK_SIZE - 1 : 0;
  }

  /** Takes an entry that was just committed, which saves reading it back when it is indexed. */
  offer(seq: number, at: string, fields: JsonObject): void {
    if (this.#offered.length < MAX_OFFERED) this.#offered.push([seq, at, fields]);
  }

  /** What would write the blocks that are full, if there are any. */
  save(): Change | undefined {
    this.#catchUp();
    const full = [...this.#unsaved].filter(([number]) => number < blockOf(this.#through + 1));
    if (full.length === 0) return undefined;
    return {
      apply: () => {
        for (const [number, block] of full) this.#write(number, block);
      },
      committed: () => {
        for (const [number] of full) this.#unsaved.delete(number);
      },
    };
  }

  /** The numbers of the entries that match, from the one past `cursor` on. */
  *search(filter: AuditFilter, order: Order, cursor: number): Generator<number> {
    this.#catchUp();
    const terms = termsOf(filter);
    const since = filter.since === undefined ? DAWN : new Date(filter.since).toISOString();
    const until = filter.until === undefined ? DUSK : new Date(filter.until).toISOString();
    const step = order === 'asc' ? 1 : -1;
    const last = blockOf(this.#through);
    for (let block = Math.min(blockOf(cursor), last); block >= 0 && block <= last; block += step) {
      const found = this.#lookUp(block, terms);
      if (!found || found.latest < since || found.earliest >= until) continue;
      let bits = found.bitmaps.reduce((common, bitmap) => common & bitmap, WHOLE_BLOCK);
      if (bits === 0n) continue;
      // Clocks get set back, so the order of the entries says nothing sure about their times.
      if (found.earliest < since || found.latest >= until) bits &= this.#between(block, since, until);
      const seqs = seqsIn(block, bits).filter((seq) => (seq - cursor) * step > 0);
      yield* order === 'asc' ? seqs : seqs.reverse();
    }
  }

  #catchUp(): void {
    for (const [seq, at, fields] of this.#offered.splice(0)) if (seq === this.#through + 1) this.#add(seq, at, fields);
    const sql = 'SELECT seq, at, body FROM audit WHERE seq > ? ORDER BY seq LIMIT 1';
    for (;;) {
      const row = this.database.get<{ seq: number; at: string; body: string }>(sql, this.#through);
      if (!row) return;
      this.#add(row.seq, row.at, fieldsIn(row.body));
    }
  }

  #add(seq: number, at: string, fields: JsonObject): void {
    const block = this.#unsaved.get(blockOf(seq)) ?? { earliest: at, latest: at, bitmaps: new Map<string, bigint>() };
    this.#unsaved.set(blockOf(seq), block);
    if (at < block.earliest) block.earliest = at;
    if (at > block.latest) block.latest = at;
    const bit = bitOf(seq);
    for (const term of termsOfEntry(fields)) {
      block.bitmaps.set(term, (block.bitmaps.get(term) ?? 0n) | bit);
    }
    this.#through = seq;
  }

  #write(number: number, { earliest, latest, bitmaps }: Block): void {
    const inHex = JSON.stringify(Object.fromEntries([...bitmaps].map(([term, bits]) => [term, bits.toString(16)])));
    this.database.run('INSERT OR REPLACE INTO audit_blocks VALUES (?, ?, ?)', number, earliest, latest);
    const sql = 'INSERT OR REPLACE INTO audit_terms SELECT ?, key, value FROM json_each(?) ORDER BY key';
    this.database.run(sql, number, inHex);
  }

  /** A block's bitmap for each of the terms. Undefined if it lacks one of them. */
  #lookUp(number: number, terms: string[]): (Span & { bitmaps: bigint[] }) | undefined {
    const block = this.#unsaved.get(number);
    if (block) return { ...block, bitmaps: terms.map((term) => block.bitmaps.get(term) ?? 0n) };
    const joins = terms.map((_, n) => `JOIN audit_terms t${n} ON t${n}.block = b.block AND t${n}.term = ?`);
    const columns = terms.map((_, n) => `, t${n}.bits AS bits${n}`);
    const sql = `SELECT earliest, latest${columns.join('')} FROM audit_blocks b ${joins.join(' ')} WHERE b.block = ?`;
    const row = this.database.get<Span & JsonObject>(sql, ...terms, number);
    return row && { ...row, bitmaps: terms.map((_, n) => BigInt(`0x${row[`bits${n}`]}`)) };
  }

  #between(block: number, since: string, until: string): bigint {
    const sql = 'SELECT json_group_array(seq) AS seqs FROM audit WHERE seq >= ? AND seq < ? AND at >= ? AND at < ?';
    const row = this.database.get<{ seqs: string }>(sql, block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE, since, until);
    const seqs: number[] = JSON.parse(row?.seqs ?? '[]');
    return seqs.reduce((bits, seq) => bits | bitOf(seq), 0n);
  }
}
