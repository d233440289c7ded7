import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { scratchHome } from '../support/daemon.ts';
import { CLI } from '../support/paths.ts';

/** Runs a command until the test ends, and returns what it printed up to `last`. */
export async function runUntil(last: string, [program, ...args]: string[], home = scratchHome()) {
  const child = spawn(program, args, { cwd: `${home}/workspace`, env: { PATH: process.env.PATH, HOME: home } });
  const exited = once(child, 'close');
  const stop = async () => {
    child.kill();
    await exited;
  };
  onTestFinished(stop);
  let output = '';
  for (const pipe of [child.stdout, child.stderr]) {
    pipe.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  await expect.poll(() => output).toContain(last);
  return { output, stop, home };
}

export async function startDemo(flags = ['--port', '0']) {
  const run = await runUntil('To use your own agent', [process.execPath, CLI, 'demo', ...flags]);
  return { ...run, link: /http\S+#demo=\S+/.exec(run.output)?.[0] ?? '' };
}
