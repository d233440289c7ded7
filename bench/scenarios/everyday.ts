// What any daemon with these routes can be asked to do.

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  attach,
  countTurns,
  drive,
  eventsOfApprovals,
  eventsOfStream,
  overRest,
  requireEvents,
  type Seat,
} from '../clients/rest.ts';
import { median, msTaken, oneByOne, perSecond, quantile, times, until } from '../numbers.ts';
import type { Measure } from './scenario.ts';

/** `qwen serve` drops a reader that falls behind, so longer turns would not reach everyone. */
const CHUNKS_PER_TURN = 200;
const SESSIONS = 30;
const SETTLE_MS = 1500;

export const start: Measure = async (daemon) => {
  // A first start fills caches and creates state. Everyday starts are the later ones.
  await attach(daemon);
  await daemon.start();
  await (await overRest(daemon)).stream(1);
  const ready = performance.now() - daemon.spawnedAt;
  await sleep(SETTLE_MS);
  return { 'ms from spawn to first turn': ready, 'MB idle': daemon.residentMb };
};

export const approve: Measure = async (daemon, scaled) => {
  const seat = await attach(daemon);
  const driver = await drive(seat);
  await times(2, () => countTurns(seat));
  await driver.approve(200);
  const ms = await driver.approve(scaled(600));
  return { 'ms per approval, p50': median(ms), 'ms per approval, p99': quantile(ms, 0.99) };
};

export const crowd: Measure = async (daemon, scaled) => {
  const drivers = await times(SESSIONS, () => overRest(daemon));
  const play = (count: number) => Promise.all(drivers.map((driver) => driver.approve(count)));
  await play(10);
  return { [`approvals/s, ${SESSIONS} sessions`]: await perSecond(SESSIONS * scaled(60), () => play(scaled(60))) };
};

export const fanOut =
  (readers: number, turns: number): Measure =>
  async (daemon, scaled) => {
    const seat = await attach(daemon);
    const driver = await drive(seat);
    const others = await times(readers - 1, () => countTurns(seat));
    let played = 0;
    const play = async (count: number): Promise<void> => {
      await oneByOne(count, () => driver.stream(CHUNKS_PER_TURN));
      played += count;
      await until('every reader to finish', () => others.every((other) => other.turns === played));
      requireEvents(others, played * eventsOfStream(CHUNKS_PER_TURN));
    };
    await play(10);
    const deliveries = scaled(turns) * CHUNKS_PER_TURN * readers;
    return { [`deliveries/s, ${readers} reading`]: await perSecond(deliveries, () => play(scaled(turns))) };
  };

export const burst: Measure = async (daemon, scaled) => {
  const driver = await overRest(daemon);
  return { 'events/s, one long burst': await perSecond(scaled(100_000), () => driver.stream(scaled(100_000))) };
};

function msToReplay(seat: Seat, turns: number, eventsPerTurn: number): Promise<number> {
  return msTaken(async () => {
    const late = await countTurns(seat, 0);
    while (late.turns < turns) await once(late.stream, 'data', { signal: AbortSignal.timeout(10_000) });
    requireEvents([late], turns * eventsPerTurn);
  });
}

export const replay: Measure = async (daemon, scaled) => {
  const seat = await attach(daemon);
  const driver = await drive(seat);
  const turns = scaled(30);
  await oneByOne(turns, () => driver.stream(CHUNKS_PER_TURN));
  const ms = await msToReplay(seat, turns, eventsOfStream(CHUNKS_PER_TURN));
  return { [`ms to replay ${(turns * CHUNKS_PER_TURN).toLocaleString('en')} events`]: ms };
};

/** Each of these events is stored by itself, which is the hardest history to read back. */
export const replayApprovals: Measure = async (daemon, scaled) => {
  const seat = await attach(daemon);
  await (await drive(seat)).approve(scaled(1000));
  const ms = await msToReplay(seat, 1, eventsOfApprovals(scaled(1000)));
  return { [`ms to replay ${scaled(1000).toLocaleString('en')} approvals`]: ms };
};

/** What real agents do: each session says 100 chunks a second to three readers. */
export const steady: Measure = async (daemon, scaled) => {
  const seats = await times(SESSIONS, () => attach(daemon));
  const drivers = await Promise.all(seats.map(drive));
  await Promise.all(seats.map((seat) => times(2, () => countTurns(seat))));
  const play = (count: number) => Promise.all(drivers.map((driver) => driver.stream(count, 100)));
  await play(100);
  const before = daemon.cpuMs;
  await play(scaled(400));
  const microseconds = ((daemon.cpuMs - before) * 1000) / (SESSIONS * scaled(400));
  return { 'CPU µs per event, steady': microseconds, 'MB, steady': daemon.residentMb };
};
