import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Notice } from './notice.ts';

const HOUR = 60 * 60_000;

export const MAX_QUEUED_PER_RECEIVER = 256;
/** Push and webhooks each have an outbox, so neither can take the other's turn. */
export const MAX_CONCURRENT_ATTEMPTS = 32;
export const MAX_DELIVERY_AGE_MS = 24 * HOUR;
const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = HOUR;
const MAX_FLUSH_MS = 2000;
const FLUSH_POLL_MS = 10;

export interface Delivery {
  id: string;
  receiver: string;
  notice: Notice;
  failures: number;
  dueAt: number;
}

/** Where records outlast the process. A write may finish later. */
export interface Shelf<Item> {
  all(): Item[];
  save(item: Item): void;
  delete(id: string): void;
}

/** `done` also stands for a delivery that is no longer wanted, or can never succeed. */
export type Attempted = 'done' | { retryAfterMs?: number | undefined };

export interface Courier {
  /** Never rejects. */
  attempt(delivery: Delivery, signal: AbortSignal): Promise<Attempted>;
  abandoned(delivery: Delivery, why: string): void;
  /** Without one, a restart empties the outbox. */
  shelf?: Shelf<Delivery>;
}

interface Lane {
  queue: Delivery[];
  sending: boolean;
  /** The receiver asked to be left alone until then. */
  pausedUntil: number;
  timer?: NodeJS.Timeout;
}

/** After a restart nothing waits any more, so only outcomes are worth a write. */
const isLasting = ({ notice }: Delivery): boolean => notice.state === 'resolved';

/** Spread by a fifth, so that what failed together does not return together. */
const backOff = (failures: number): number =>
  Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), MAX_RETRY_MS) * (1 - Math.random() / 5);

/** Queues and retries. Each receiver has its own queue and one attempt at a time, so a dead one holds up only itself. */
export class Outbox {
  readonly #lanes = new Map<string, Lane>();
  /** Receivers with something due, in the order in which they get their turn. */
  readonly #ready = new Set<string>();
  readonly #stop = new AbortController();
  #attempts = 0;

  constructor(private readonly courier: Courier) {
    setMaxListeners(0, this.#stop.signal);
  }

  /** Takes up what an earlier process left, at once: the restart may have been the cure. */
  resume(): void {
    for (const delivery of this.courier.shelf?.all() ?? []) this.#enqueue({ ...delivery, dueAt: 0 });
  }

  add(id: string, receiver: string, notice: Notice): void {
    const delivery = { id, receiver, notice, failures: 0, dueAt: Date.now() };
    if (isLasting(delivery)) this.courier.shelf?.save(delivery);
    this.#enqueue(delivery);
  }

  /** Drops what is queued about a request or question. */
  withdraw(noticeId: string): void {
    for (const [receiver, lane] of this.#lanes) {
      const stale = lane.queue.filter(({ notice }) => notice.id === noticeId);
      for (const delivery of stale) this.#remove(lane, delivery);
      if (stale.length > 0) this.#schedule(receiver, lane);
    }
  }

  /** Waits a moment for what is due, so that a process that stops can have its last word. */
  async flush(): Promise<void> {
    const isBusy = ({ queue, sending, pausedUntil }: Lane): boolean =>
      sending || queue.some(({ dueAt }) => Math.max(dueAt, pausedUntil) <= Date.now());
    const giveUpAt = Date.now() + MAX_FLUSH_MS;
    while (Date.now() < giveUpAt && [...this.#lanes.values()].some(isBusy)) await sleep(FLUSH_POLL_MS);
  }

  stop(): void {
    this.#stop.abort();
    for (const { timer } of this.#lanes.values()) clearTimeout(timer);
  }

  #enqueue(delivery: Delivery): void {
    const lane = this.#lanes.get(delivery.receiver) ?? { queue: [], sending: false, pausedUntil: 0 };
    this.#lanes.set(delivery.receiver, lane);
    if (lane.queue.push(delivery) > MAX_QUEUED_PER_RECEIVER) {
      // An outcome matters less than something that still waits.
      const oldest = lane.queue.find(isLasting) ?? (lane.queue[0] as Delivery);
      this.#remove(lane, oldest);
      this.courier.abandoned(oldest, `more than ${MAX_QUEUED_PER_RECEIVER} were queued`);
    }
    this.#schedule(delivery.receiver, lane);
  }

  #remove(lane: Lane, delivery: Delivery): void {
    lane.queue = lane.queue.filter((other) => other !== delivery);
    if (isLasting(delivery)) this.courier.shelf?.delete(delivery.id);
  }

  /** Always by a timer, so that nothing is sent from within the commit that brought the news. */
  #schedule(receiver: string, lane: Lane): void {
    if (lane.sending || this.#stop.signal.aborted) return;
    clearTimeout(lane.timer);
    const nextDue = lane.queue.length > 0 ? Math.min(...lane.queue.map(({ dueAt }) => dueAt)) : 0;
    const wake = (): void => {
      this.#ready.add(receiver);
      this.#takeTurns();
    };
    lane.timer = setTimeout(wake, Math.min(Math.max(nextDue, lane.pausedUntil, Date.now()) - Date.now(), MAX_RETRY_MS));
  }

  #takeTurns(): void {
    for (const receiver of this.#ready) {
      if (this.#attempts >= MAX_CONCURRENT_ATTEMPTS || this.#stop.signal.aborted) return;
      this.#ready.delete(receiver);
      const lane = this.#lanes.get(receiver) as Lane;
      clearTimeout(lane.timer);
      const due = lane.queue.filter(({ dueAt }) => dueAt <= Date.now());
      const next = due.find((delivery) => !isLasting(delivery)) ?? due[0];
      if (next) void this.#send(lane, next);
      else if (lane.queue.length > 0) this.#schedule(receiver, lane);
      else this.#lanes.delete(receiver);
    }
  }

  async #send(lane: Lane, delivery: Delivery): Promise<void> {
    lane.sending = true;
    this.#attempts++;
    const tooOld = Date.now() - delivery.notice.at > MAX_DELIVERY_AGE_MS;
    if (tooOld) this.courier.abandoned(delivery, 'it could not be delivered within a day');
    const result = await (tooOld ? 'done' : this.courier.attempt(delivery, this.#stop.signal));
    if (this.#stop.signal.aborted) return;
    lane.sending = false;
    this.#attempts--;
    if (result === 'done') this.#remove(lane, delivery);
    else {
      delivery.dueAt = Date.now() + backOff(++delivery.failures);
      lane.pausedUntil = Date.now() + Math.min(result.retryAfterMs ?? 0, MAX_RETRY_MS);
    }
    this.#schedule(delivery.receiver, lane);
    this.#takeTurns();
  }
}
