import { exec } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createClient } from '../../src/sdk/index.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { CLI, SCRIPTED_AGENT } from '../support/paths.ts';
import { runUntil, startDemo } from './demo.ts';

test('the start-up lines hold no link when they may go to a log', async () => {
  const daemon = await startDaemon();
  await expect.poll(() => daemon.output).toContain('assent invite owner');
  expect(daemon.output).not.toContain('#pair=');
  expect((await daemon.api().listAudit({ type: 'invited' })).entries).toEqual([]);
});

// This `script`, which lends the daemon a terminal, is util-linux's.
test.runIf(process.platform === 'linux')('on a terminal they pair the owner, which invites nobody', async () => {
  const serve = `exec '${process.execPath}' '${CLI}' serve --port 0 -- '${process.execPath}' '${SCRIPTED_AGENT}'`;
  const { output } = await runUntil('assent watch', ['script', '-qc', serve, '/dev/null']);
  expect(output).toContain('--public-url');
  const [, url, code] = /(http\S+)\/#pair=([\w-]+)/.exec(output) ?? [];
  const { token } = await createClient({ url, token: code }).pair();
  expect(await createClient({ url, token }).whoAmI()).toMatchObject({ role: 'owner', voters: 'clients' });
});

test.runIf(process.platform === 'linux')('an owner who has paired is given no further link', async () => {
  const daemon = await startDaemon();
  await createClient({ url: daemon.url, token: (await daemon.api().invite({ name: 'owner' })).code }).pair();
  await daemon.stop();
  const flags = `--port 0 --workspace '${daemon.workspace}' --state-dir '${daemon.stateDir}'`;
  const serve = `exec '${process.execPath}' '${CLI}' serve ${flags} -- '${process.execPath}' '${SCRIPTED_AGENT}'`;
  const { output } = await runUntil('assent watch', ['script', '-qc', serve, '/dev/null']);
  expect(output).toContain('Open the console at http');
  expect(output).not.toContain('#pair=');
});

test('a policy in Qwen Code’s settings is not passed over in silence', async () => {
  const home = scratchHome();
  mkdirSync(join(home, '.qwen'));
  writeFileSync(join(home, '.qwen/settings.json'), '{"policy":{"permissionStrategy":"consensus"}}');
  writeFileSync(join(home, 'qwen'), `#!/bin/sh\nexec '${process.execPath}' '${SCRIPTED_AGENT}'`, { mode: 0o755 });
  const daemon = await startDaemon({ home, flags: ['--require-auth'], agent: [join(home, 'qwen'), '--acp'] });
  await expect.poll(() => daemon.output).toContain('.qwen/settings.json is not in force');
});

test('the commands that the demo prints reach a quorum, and its folder goes when it ends', async () => {
  const { output, home, stop } = await startDemo();
  const workspace = /Workspace +(.*)/.exec(output)?.[1] ?? '';
  const script = () => readFileSync(`${workspace}/hello.js`, 'utf8');
  const [look, first, second] = output.split('\n').filter((line) => line.includes('--state-dir'));
  const run = (line: string) =>
    new Promise<string>((resolve) =>
      exec(line, { env: { PATH: process.env.PATH, HOME: home } }, (_, stdout, stderr) => resolve(stdout + stderr)),
    );

  expect(await run(look)).toContain('hello.js');
  await run(first);
  expect(script()).not.toContain('We both agree');
  await run(second);
  await expect.poll(script).toContain('We both agree');
  await stop();
  expect(existsSync(workspace)).toBe(false);
});

test('a second demo finds a port of its own', async () => {
  const [first, second] = [await startDemo([]), await startDemo([])];
  expect(new URL(second.link).port).not.toBe(new URL(first.link).port);
  expect((await fetch(second.link)).status).toBe(200);
});
