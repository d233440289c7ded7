import { execFile, spawn } from 'node:child_process';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';

test('the approval bot allows what is on its list, also if it waited first, and nothing else', async () => {
  const daemon = await startDaemon();
  const env = { ASSENT_URL: daemon.url, ASSENT_TOKEN: await daemon.addPerson('bot') };
  const other = await Member.attach(daemon.api(), { sessionScope: 'thread' });
  const risky = await other.raise(await other.watch(), { ask: 'npm test; git push' });
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  await member.raise(watcher, { ask: 'npm test', times: 2 });

  const bot = spawn(process.execPath, ['examples/approval-bot.mjs'], { env, stdio: 'ignore' });
  onTestFinished(() => void bot.kill());
  expect((await watcher.report()).answers).toEqual(['allow', 'allow']);
  expect((await daemon.api().listPending()).pending).toMatchObject([{ requestId: risky, votes: [] }]);
});

test('the embedded daemon runs a turn and ends', async () => {
  const home = scratchHome();
  const script = JSON.stringify([{ say: 'Hello.' }, { ask: 'git push' }]);
  const args = [resolve('examples/embedded-daemon.mjs'), script, process.execPath, SCRIPTED_AGENT];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    cwd: join(home, 'workspace'),
    env: { HOME: home },
  });
  expect(stdout).toMatch(/^Hello\.\ngit push: Rejected by client_/);
});
