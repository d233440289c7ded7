import { execFileSync } from 'node:child_process';
import { CLI } from '../../test/support/paths.ts';
import type { Driver } from '../clients/driver.ts';
import { attach } from '../clients/rest.ts';
import type { Daemon } from '../daemon.ts';
import { median, msTaken, oneByOne, perSecond } from '../numbers.ts';
import type { Measure } from './scenario.ts';

/** The same work through each interface, with one client. */
export const via =
  (name: string, connect: (daemon: Daemon) => Promise<Driver>): Measure =>
  async (daemon, scaled) => {
    const driver = await connect(daemon);
    await driver.approve(200);
    const ms = median(await driver.approve(scaled(600)));
    await driver.stream(5000);
    const rate = await perSecond(scaled(50_000), () => driver.stream(scaled(50_000)));
    return { [`ms per approval via ${name}`]: ms, [`events/s via ${name}`]: rate };
  };

export const commandLine: Measure = async (daemon, scaled) => {
  await attach(daemon);
  const run = (args: string[]) => execFileSync(process.execPath, args, { cwd: daemon.workspace, env: daemon.env });
  const timeOf = async (...args: string[]) => median(await oneByOne(scaled(5), () => msTaken(() => run(args))));
  return {
    'ms to run bare Node': await timeOf('-e', ''),
    'ms to run assent pending': await timeOf(CLI, 'pending'),
    'ms to run assent people': await timeOf(CLI, 'people'),
  };
};
