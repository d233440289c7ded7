import type { Log } from '../protocol/log.ts';
import { MAX_UNSENT_BYTES_PER_PERSON } from './limits.ts';

/** What one socket has been given since it was last empty. */
export interface Backlog {
  add(frames: Buffer): void;
  clear(): void;
}

interface Debt {
  buffers: Buffer[];
  bytes: number;
  drop(): void;
}

/** One person's share of memory for unsent messages. A buffer that many of their sockets wait for counts once. */
class Budget {
  readonly #debts = new Set<Debt>();
  readonly #holders = new Map<Buffer, number>();
  #bytes = 0;

  add(debt: Debt, frames: Buffer): void {
    this.#debts.add(debt);
    debt.buffers.push(frames);
    debt.bytes += frames.length;
    const holders = this.#holders.get(frames) ?? 0;
    this.#holders.set(frames, holders + 1);
    if (holders === 0) this.#bytes += frames.length;
    while (this.#bytes > MAX_UNSENT_BYTES_PER_PERSON) {
      const largest = [...this.#debts].reduce((one, other) => (other.bytes > one.bytes ? other : one));
      this.clear(largest);
      largest.drop();
    }
  }

  clear(debt: Debt): void {
    this.#debts.delete(debt);
    debt.bytes = 0;
    for (const frames of debt.buffers.splice(0)) {
      const others = (this.#holders.get(frames) ?? 1) - 1;
      if (others > 0) this.#holders.set(frames, others);
      else {
        this.#holders.delete(frames);
        this.#bytes -= frames.length;
      }
    }
  }
}

/** Bounds what waits unsent over all of a person's connections, by dropping the one that is furthest behind. */
export class Backlogs {
  readonly #byPerson = new Map<string, Budget>();

  constructor(private readonly log: Log) {}

  open(person: string, close: () => void): Backlog {
    const budget = this.#byPerson.get(person) ?? new Budget();
    this.#byPerson.set(person, budget);
    const drop = (): void => {
      const cause = `their connections left more than ${MAX_UNSENT_BYTES_PER_PERSON} bytes unread`;
      this.log('warn', `An ACP connection of ${person} was closed: ${cause}.`, { code: 'limit_exceeded' });
      close();
    };
    const debt: Debt = { buffers: [], bytes: 0, drop };
    return { add: (frames) => budget.add(debt, frames), clear: () => budget.clear(debt) };
  }
}
