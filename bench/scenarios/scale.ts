// The sizes that the daemon must hold. `--scale` adds samples here, and leaves the sizes as they are.

import { call } from '../clients/http.ts';
import { attach, countTurns, drive, eventsOfApprovals, overRest, requireEvents } from '../clients/rest.ts';
import type { Daemon } from '../daemon.ts';
import { median, msTaken, oneByOne, quantile, times, until } from '../numbers.ts';
import type { Measure } from './scenario.ts';

const SESSIONS = 250;
const READERS_PER_SESSION = 20;
const ASKING_AT_ONCE = 5;
const STORED_EVENTS = 5_000_000;

/** Every session asks in its turn, a few at a time, while all readers are connected. */
export const manyReaders: Measure = async (daemon, scaled) => {
  const sessions = await oneByOne(SESSIONS, async () => {
    const seat = await attach(daemon);
    return { driver: await drive(seat), readers: await times(READERS_PER_SESSION - 1, () => countTurns(seat)) };
  });
  const waiting = sessions.values();
  const ms: number[] = [];
  await times(ASKING_AT_ONCE, async () => {
    for (const { driver } of waiting) ms.push(...(await driver.approve(scaled(5))));
  });
  await until('every reader to finish', () =>
    sessions.every(({ readers }) => readers.every(({ turns }) => turns === 1)),
  );
  for (const { readers } of sessions) requireEvents(readers, eventsOfApprovals(scaled(5)));
  return { 'MB at the peak, 5,000 readers': daemon.peakMb, 'ms per approval, p99, 5,000 readers': quantile(ms, 0.99) };
};

async function startAndAttach(daemon: Daemon, samples: number, stored: string): Promise<Record<string, number>> {
  const runs = await oneByOne(samples, async () => {
    await daemon.start();
    const toListen = performance.now() - daemon.spawnedAt;
    return { toListen, toAttach: await msTaken(async () => countTurns(await attach(daemon, 'single'))) };
  });
  return {
    [`ms to start, ${stored} events stored`]: median(runs.map(({ toListen }) => toListen)),
    [`ms to attach, ${stored} events stored`]: median(runs.map(({ toAttach }) => toAttach)),
  };
}

export const longHistory: Measure = async (daemon, scaled) => {
  await attach(daemon, 'single');
  const empty = await startAndAttach(daemon, scaled(7), 'no');
  await (await drive(await attach(daemon, 'single'))).stream(STORED_EVENTS);
  return { ...empty, ...(await startAndAttach(daemon, scaled(7), STORED_EVENTS.toLocaleString('en'))) };
};

/** Sessions share the agent's one pipe, so a request also waits for what the agent wrote before it. */
export const besideFlood: Measure = async (daemon, scaled) => {
  const driver = await overRest(daemon);
  await driver.approve(200);
  const flooded = await attach(daemon);
  const reader = await countTurns(flooded);
  const prompt = [{ type: 'text', text: JSON.stringify([{ stream: 1e9 }]) }];
  await call(flooded, `POST ${flooded.path}/prompt`, { prompt });
  const ms = await driver.approve(scaled(200));
  await call(flooded, `POST ${flooded.path}/cancel`, {});
  await until('the flood to end', () => reader.turns === 1);
  return {
    'ms per approval beside a flood, p50': median(ms),
    'ms per approval beside a flood, p99': quantile(ms, 0.99),
  };
};
