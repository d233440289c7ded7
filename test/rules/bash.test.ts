import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { readCommandLine } from '../../src/permissions/rules/command-line.ts';
import { commandLine } from './lines.ts';
import { commandRules, rulebook, running } from './support.ts';

const SEED = Number(process.env.RULES_SEED ?? 1);
const LINES = Number(process.env.RULES_LINES ?? 600);

const root = mkdtempSync(join(tmpdir(), 'assent-bash-'));
const bin = join(root, 'bin');
const folder = join(root, 'work');
afterAll(() => rmSync(root, { recursive: true }));

// Each call is logged to descriptor 9 in one write, with separators that no generated line contains.
const STAND_IN = `#!/bin/sh\nIFS='\x1f'\nset -- "\${0#${bin}/}" "$@"\nprintf '%s\x1e' "$*" >&9\n`;
mkdirSync(bin);
for (const name of ['vcs', 'show', 'del', 'evil']) writeFileSync(join(bin, name), STAND_IN, { mode: 0o755 });
for (const name of ['bash', 'env', 'xargs']) {
  symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(bin, name));
}

function resetFolder(): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  writeFileSync(join(folder, 'push'), '');
  symlinkSync(join(bin, 'show'), join(folder, 'show'));
}

function runInBash(line: string): { calls: string[][]; wroteFile: boolean } {
  const { output, error } = spawnSync(join(bin, 'bash'), ['--norc', '-c', line], {
    cwd: folder,
    env: { PATH: bin, HOME: folder },
    stdio: [...Array<'ignore'>(9).fill('ignore'), 'pipe'],
    encoding: 'utf8',
    timeout: 20_000,
  });
  if (error) throw error;
  const calls = (output[9] ?? '').split('\x1e').slice(0, -1);
  const wroteFile = readdirSync(folder).length !== 2 || readFileSync(join(folder, 'push')).length > 0;
  if (wroteFile) resetFolder();
  return { calls: calls.map((call) => call.split('\x1f')), wroteFile };
}

const denials = commandRules('deny', 'vcs push *', 'del -rf *', 'evil *');
const narrow = rulebook([
  ...commandRules('allow', 'vcs status *', 'vcs stash *', 'show *', 'del -r *', 'printf *'),
  ...commandRules('allow', 'bash -c *', 'env *', 'command *', 'xargs *'),
]);
const permissive = rulebook([{ kind: 'execute', then: 'allow' }, ...denials]);

function isAllowed([program, first = '']: string[]): boolean {
  return program === 'show' || ['vcs status', 'vcs stash', 'del -r'].includes(`${program} ${first}`);
}

function isDenied([program, ...args]: string[]): boolean {
  if (program === 'vcs') return args[args[0] === '-C' ? 2 : 0] === 'push';
  const options = args
    .slice(0, args.includes('--') ? args.indexOf('--') : undefined)
    .filter((arg) => /^-\w+$/.test(arg));
  return program === 'evil' || (program === 'del' && [...'rf'].every((letter) => options.join('').includes(letter)));
}

test('verdicts agree with what bash really runs', { timeout: 100 * LINES }, () => {
  resetFolder();
  let allowedLines = 0;
  let linesWithDeniedCall = 0;
  for (const line of fc.sample(commandLine, { seed: SEED, numRuns: LINES })) {
    const { calls, wroteFile } = runInBash(line);
    const shown = JSON.stringify(line);
    if (narrow.judge(running(line)).then === 'allow') {
      if (calls.length > 0) allowedLines += 1;
      expect(wroteFile, shown).toBe(false);
      expect(calls.every(isAllowed), shown).toBe(true);
      const read = readCommandLine(line).commands.map(({ program, args }) => [program, ...args.map((arg) => arg.text)]);
      expect(read, shown).toEqual(expect.arrayContaining(calls));
    }
    if (calls.some(isDenied)) {
      linesWithDeniedCall += 1;
      expect(permissive.judge(running(line)).then, shown).not.toBe('allow');
    }
  }
  expect(allowedLines).toBeGreaterThan(LINES / 5);
  expect(linesWithDeniedCall).toBeGreaterThan(LINES / 10);
});
