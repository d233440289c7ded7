import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { blocksIn, ROOT } from './pages.ts';

const run = promisify(execFile);
const EXAMPLE_URL = 'http://127.0.0.1:4170';

/** Inside the package, where `assentd` names the build and the development dependencies can be imported. */
function scratchFolder(): string {
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache/examples-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const isInstalled = (text: string): boolean =>
  [...text.matchAll(/from '(?!assentd|node:)((?:@[^/]+\/)?[^/']+)/g)].every(([, name]) =>
    existsSync(join(ROOT, 'node_modules', name)),
  );
const startsAgent = (text: string): boolean => /\bserve\(/.test(text);
const isProgram = (text: string): boolean => text.includes(EXAMPLE_URL) || text.includes("from 'assentd");

test('the TypeScript examples fit the types of the built package', async () => {
  const folder = scratchFolder();
  for (const [index, { page, text }] of blocksIn('ts').entries()) {
    writeFileSync(join(folder, `${basename(page, '.md')}-${index}.ts`), text);
  }
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: 'nodenext', types: ['node'] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const { stdout } = await run(process.execPath, [tsc, '-p', folder]).catch((error) => ({
    stdout: error.stdout || error.message,
  }));
  expect(stdout).toBe('');
});

test.each(blocksIn('ts', 'js').filter(({ text }) => isProgram(text) && isInstalled(text) && !startsAgent(text)))(
  'the program in $page runs to its end',
  async ({ text }) => {
    const daemon = await startDaemon();
    const file = join(scratchFolder(), 'example.mjs');
    const { code } = await transform(text.replaceAll(EXAMPLE_URL, daemon.url), { loader: 'ts' });
    writeFileSync(file, `${code}\nprocess.exit();`);
    await run(process.execPath, [file], { cwd: daemon.workspace, env: { ASSENT_TOKEN: daemon.token } });
    expect(daemon.output).not.toMatch(/error/i);
  },
);
