import { overStdio, overStreamableHttp, overWebSocket } from '../clients/acp.ts';
import { overRest, overSdk } from '../clients/rest.ts';
import { Daemon, type Target } from '../daemon.ts';
import type { Figures } from '../numbers.ts';
import { approve, burst, crowd, fanOut, replay, replayApprovals, start, steady } from './everyday.ts';
import { commandLine, via } from './interfaces.ts';
import { besideFlood, longHistory, manyReaders } from './scale.ts';
import type { Measure } from './scenario.ts';

export interface Scenario {
  run(target: Target, scale: number): Promise<Figures>;
  /** Whether it runs on `qwen serve` too. */
  compared?: boolean;
  /** Too long for several rounds, unless `--rounds` asks for them. */
  long?: boolean;
}

const onDaemon =
  (measure: Measure): Scenario['run'] =>
  async (target, scale) => {
    const daemon = new Daemon(target);
    try {
      await daemon.start();
      return await measure(daemon, (amount) => Math.ceil(amount * scale));
    } finally {
      await daemon.remove();
    }
  };

/** For a module that sets up all that it needs. */
const standalone =
  (name: string, load: () => Promise<{ measure(scale: number): Promise<Figures> }>): Scenario['run'] =>
  async (_, scale) => {
    const figures = Object.entries(await (await load()).measure(scale));
    return Object.fromEntries(figures.map(([figure, value]) => [`${name}: ${figure}`, value]));
  };

export const SCENARIOS: Record<string, Scenario> = {
  start: { run: onDaemon(start), compared: true },
  approve: { run: onDaemon(approve), compared: true },
  crowd: { run: onDaemon(crowd), compared: true },
  fanout1: { run: onDaemon(fanOut(1, 100)), compared: true },
  fanout50: { run: onDaemon(fanOut(50, 20)), compared: true },
  burst: { run: onDaemon(burst), compared: true },
  replay: { run: onDaemon(replay), compared: true },
  replayApprovals: { run: onDaemon(replayApprovals), compared: true },
  steady: { run: onDaemon(steady), compared: true },
  rest: { run: onDaemon(via('REST', overRest)), compared: true },
  http: { run: onDaemon(via('ACP over HTTP', overStreamableHttp)) },
  websocket: { run: onDaemon(via('ACP over WebSocket', overWebSocket)) },
  stdio: { run: onDaemon(via('ACP over stdio', overStdio)) },
  sdk: { run: onDaemon(via('the SDK', overSdk)) },
  cli: { run: onDaemon(commandLine) },
  flood: { run: onDaemon(besideFlood) },
  readers: { run: onDaemon(manyReaders), long: true },
  history: { run: onDaemon(longHistory), long: true },
  rules: { run: standalone('rules', () => import('../rules.ts')), long: true },
  audit: { run: standalone('audit', () => import('../audit.ts')), long: true },
  fleet: { run: standalone('fleet', () => import('../fleet.ts')), long: true },
};
