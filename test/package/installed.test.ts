// The package as a user gets it: packed or from git, and installed outside the checkout. It needs the npm registry.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../src/sdk/index.ts';
import { scratchHome } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';

const SLOW = 300_000;
const root = mkdtempSync(join(tmpdir(), 'assent-package-'));
const checkout = resolve('.');
let tarball: string;

/** Without what `npm run` adds, which would point a nested npm at this project. */
const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD|NODE$)/.test(name)),
);
const withNode = (bin: string) => ({ ...userEnv, PATH: `${bin}${delimiter}${process.env.PATH}` });
const run = (cwd: string, env: NodeJS.ProcessEnv, program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { cwd, env });

function project(name: string): string {
  const folder = join(root, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module', allowScripts: { node: true } }));
  return folder;
}

/** Returns the folder that holds that release's `node`. */
async function installNode(major: number): Promise<string> {
  const folder = project(`node-${major}`);
  await run(folder, userEnv, 'npm', 'install', `node@${major}`);
  return join(folder, 'node_modules/.bin');
}

/** Starts a command and waits for its start-up lines. */
async function start(command: string, args: string[], env: NodeJS.ProcessEnv, ready: RegExp) {
  const home = scratchHome();
  const child = spawn(command, args, { cwd: join(home, 'workspace'), env: { PATH: env.PATH, HOME: home } });
  const closed = once(child, 'close');
  onTestFinished(async () => void (child.kill() && (await closed)));
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (text) => {
      printed[stream] += text;
    });
  }
  await expect.poll(() => printed.stdout + printed.stderr).toMatch(ready);
  const fact = (label: string): string => new RegExp(`${label} +(\\S+)`).exec(printed.stdout)?.[1] ?? '';
  return { printed, fact };
}

async function expectToWork(assent: string, env: NodeJS.ProcessEnv): Promise<void> {
  const demo = await start(assent, ['demo', '--port', '0'], env, /assent serve/);
  const script = join(demo.fact('Workspace'), 'hello.js');
  const votes = demo.printed.stdout.split('\n').filter((line) => line.includes(' approve '));
  expect(votes).toHaveLength(2);
  for (const vote of votes) {
    expect(readFileSync(script, 'utf8')).not.toContain('We both agree');
    await run(root, { PATH: env.PATH, HOME: root }, 'sh', '-c', `${vote} || [ $? = 7 ]`);
  }
  await expect.poll(() => readFileSync(script, 'utf8')).toContain('We both agree');

  const daemon = await start(assent, ['serve', '--port', '0', '--', 'node', SCRIPTED_AGENT], env, /assent watch/);
  const url = daemon.fact('listening on');
  const member = await Member.attach(createClient({ url, token: readFileSync(daemon.fact('Token'), 'utf8').trim() }));
  const watcher = await member.watch();
  await member.vote(await member.raise(watcher), 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  const [, code] = /<script[^>]+src="([^"]+)"/.exec(await (await fetch(url)).text()) ?? [];
  expect((await fetch(new URL(`${code}`, url))).headers.get('content-type')).toContain('javascript');
  expect(demo.printed.stderr + daemon.printed.stderr).toBe('');
}

beforeAll(async () => {
  // From a clone, since packing builds, and other tests may be using this checkout's build.
  await run(root, userEnv, 'git', 'clone', '--quiet', checkout, 'clone');
  await run(join(root, 'clone'), userEnv, 'npm', 'pack', '--pack-destination', root);
  tarball = join(root, `${readdirSync(root).find((name) => name.endsWith('.tgz'))}`);
}, SLOW);

afterAll(() => rmSync(root, { recursive: true, force: true }), SLOW);

test.for([20, 22, 24])('the tarball works on Node %i, in a project and globally', { timeout: SLOW }, async (major) => {
  const env = withNode(await installNode(major));
  const app = project(`app-${major}`);
  const prefix = join(root, `global-${major}`);
  expect((await run(app, env, 'node', '--version')).stdout).toMatch(new RegExp(`^v${major}\\.`));
  for (const where of [[], ['--global', '--prefix', prefix]]) {
    expect((await run(app, env, 'npm', 'install', ...where, tarball)).stderr).toBe('');
  }
  await expectToWork(join(app, 'node_modules/.bin/assent'), env);
  await expectToWork(join(prefix, 'bin/assent'), env);

  copyFileSync(join(checkout, 'test/package/consumer.mts'), join(app, 'consumer.mts'));
  await run(app, env, 'npm', 'install', `@types/node@${major}`);
  const strictly = ['--strict', '--module', 'nodenext', '--types', 'node', 'consumer.mts'];
  await run(app, env, join(checkout, 'node_modules/.bin/tsc'), ...strictly);
  const { stdout, stderr } = await run(app, { ...env, HOME: scratchHome() }, 'node', 'consumer.mjs', SCRIPTED_AGENT);
  expect([stdout, stderr]).toEqual(['resolved first-responder\n', '']);
});

test('it installs from a git URL', { timeout: SLOW }, async () => {
  const app = project('from-git');
  const url = `git+file://${join(root, 'clone')}`;
  await run(app, userEnv, 'npm', 'install', url);
  await expectToWork(join(app, 'node_modules/.bin/assent'), withNode(dirname(process.execPath)));
  expect(existsSync(join(app, 'node_modules/assentd/src'))).toBe(false);
});
