import type { Daemon } from '../daemon.ts';
import type { Figures } from '../numbers.ts';

/** Measures a daemon that has just been started for it. `scaled` multiplies an amount of work by `--scale`. */
export type Measure = (daemon: Daemon, scaled: (amount: number) => number) => Promise<Figures>;
