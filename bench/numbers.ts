import { setTimeout as sleep } from 'node:timers/promises';

/** By name. A name with `/s` in it is a rate, where more is better; for any other, less is. */
export type Figures = Record<string, number>;

export const quantile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;

export const median = (values: number[]): number => quantile(values, 0.5);

export const times = <T>(count: number, make: () => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, make));

export async function oneByOne<T>(count: number, make: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < count) results.push(await make());
  return results;
}

export async function msTaken(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const perSecond = async (count: number, work: () => unknown): Promise<number> =>
  (count * 1000) / (await msTaken(work));

export async function until(what: string, check: () => unknown): Promise<void> {
  for (const deadline = performance.now() + 60_000; !(await check()); await sleep(2)) {
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}
