import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../src/protocol/errors.ts';
import { setup } from '../test/support/setup.ts';
import { ASSENT, qwenIn } from './daemon.ts';
import { median } from './numbers.ts';
import { SCENARIOS } from './scenarios/index.ts';

const DEFAULT_ROUNDS = 3;
const NAMES = Object.keys(SCENARIOS);

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Expected a positive number.');
}

function scenarioNames(text: string): string[] {
  if (text.split(',').every((name) => NAMES.includes(name))) return text.split(',');
  throw new InvalidArgumentError(`Choose from: ${NAMES.join(', ')}.`);
}

const {
  qwen,
  only = NAMES,
  rounds,
  scale,
  json,
} = new Command('npm run bench --')
  .description('Times the built daemon on a scripted agent, checks that nothing is lost, and prints medians.')
  .option('--qwen <dir>', 'also run `qwen serve`, from this installed @qwen-code/qwen-code')
  .option('--only <names>', `some of: ${NAMES.join(', ')}`, scenarioNames)
  .option('--rounds <n>', `runs of each scenario (default: ${DEFAULT_ROUNDS}, and 1 of the long ones)`, positive)
  .option('--scale <factor>', 'multiplies the work, such as by 10', positive, 1)
  .option('--json', 'print JSON instead of a table')
  .parse()
  .opts<{ qwen?: string; only?: string[]; rounds?: number; scale: number; json?: boolean }>();

const rival = qwen === undefined ? undefined : qwenIn(qwen);
/** By figure, then by target. */
const samples: Record<string, Record<string, number[]>> = {};
const failures: { target: string; scenario: string; error: string }[] = [];

await setup();
for (const [scenario, { run, compared, long }] of Object.entries(SCENARIOS).filter(([name]) => only.includes(name))) {
  console.error(`Running ${scenario}`);
  for (let round = 0; round < (rounds ?? (long ? 1 : DEFAULT_ROUNDS)); round++) {
    // The targets take turns, so that a drift in the machine's speed hits both.
    for (const target of rival && compared ? [ASSENT, rival] : [ASSENT]) {
      try {
        for (const [figure, value] of Object.entries(await run(target, scale))) {
          samples[figure] = { ...samples[figure], [target.name]: [...(samples[figure]?.[target.name] ?? []), value] };
        }
      } catch (error) {
        failures.push({ target: target.name, scenario, error: messageOf(error) });
      }
    }
  }
}

function rowOf(figure: string): Record<string, number> {
  const row = Object.entries(samples[figure] ?? {}).map(([target, values]): [string, number] => [
    target,
    median(values),
  ]);
  const ours = samples[figure]?.[ASSENT.name];
  // Each of our interfaces is held against the rival's REST.
  const theirs = rival && samples[figure.replace(/ via .*/, ' via REST')]?.[rival.name];
  if (ours && theirs) {
    const ratio = median(ours) / median(theirs);
    row.push(['times better', figure.includes('/s') ? ratio : 1 / ratio]);
  }
  return Object.fromEntries(row.map(([column, value]) => [column, Number(value.toPrecision(3))]));
}

const figures = Object.fromEntries(Object.keys(samples).map((figure) => [figure, rowOf(figure)]));
if (json) console.log(JSON.stringify({ node: process.version, scale, figures, failures }));
else {
  console.table(figures);
  for (const { target, scenario, error } of failures) console.log(`${target} failed ${scenario}: ${error}`);
}
process.exitCode = failures.some(({ target }) => target === ASSENT.name) ? 1 : 0;
