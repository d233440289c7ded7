import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { CLI } from '../support/paths.ts';

const READY = '▸ ^Y allow once';

/** `assent watch` in an 80 by 24 terminal of a tmux server of its own. */
async function openTerminal(daemon: TestDaemon, token = daemon.token) {
  const env = { PATH: process.env.PATH, HOME: daemon.home, LANG: 'C.UTF-8', ASSENT_TOKEN: token };
  const server = ['-u', '-f', '/dev/null', '-S', join(daemon.home, 'tmux.sock')];
  const tmux = (...args: string[]) =>
    execFileSync('tmux', [...server, ...args], { env, cwd: daemon.workspace, encoding: 'utf8' });
  tmux(
    'new-session',
    '-d',
    '-x',
    '80',
    '-y',
    '24',
    'sh',
    '-c',
    '"$0" "$1" watch; echo "exit $?"; cat',
    process.execPath,
    CLI,
  );
  const pane = Number(tmux('display-message', '-p', '#{pane_pid}'));
  onTestFinished(() => {
    // After a mere hang-up, `watch` would still write to the home folder while that is being removed.
    spawnSync('kill', ['-KILL', '--', `-${pane}`]);
    spawnSync('tmux', [...server, 'kill-server']);
  });
  const screen = () => tmux('capture-pane', '-p');
  const shows = (text: string | RegExp) => expect.poll(screen, { interval: 50 }).toMatch(text);
  const press = (...keys: string[]) => tmux('send-keys', ...keys);
  await shows(/── (idle|waiting)/);
  return { tmux, screen, shows, press, type: (text: string) => press('-l', text) };
}

const pendingOn = async (daemon: TestDaemon) => (await daemon.api().listPending()).pending;

test('prompting, a tally, a changed vote, and who decided', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
  const ana = await Member.attach(daemon.api(await daemon.addPerson('ana')));
  const { shows, press, type } = await openTerminal(daemon);
  type('[{"ask":"git push"}]');
  press('Enter');
  await shows(/│ \$ git push\n.*consensus, 2 of 2 · prompted by you\n.*Awaiting (you, ana|ana, you)/);
  await shows(READY);
  press('C-n');
  await shows(/Reject 1\/2: you\n.*Awaiting ana\n.*▸/);
  press('C-y');
  await shows('Allow 1/2: you');
  await ana.vote((await pendingOn(daemon))[0].requestId, 'allow');
  await shows(/Allowed by owner, ana[\s\S]*"answers":\["allow"\]/);
  press('C-c');
  await shows('exit 0');
  expect((await daemon.api().sessionStatus({ sessionId: ana.sessionId })).clientCount).toBe(1);
});

test('a comment goes with a vote, a half-typed prompt does not, and the voter is “you”', async () => {
  const daemon = await startDaemon();
  const { shows, press, type } = await openTerminal(daemon);
  type('[{"ask":"make"},{"ask":"git push"}]');
  press('Enter');
  await shows('$ make');
  type('// not on Friday');
  await shows(/▸ \^Y[\s\S]*not on Friday/);
  press('C-n');
  await shows(/Rejected by you[\s\S]*\$ git push/);
  type('and then');
  await shows(/▸ \^Y[\s\S]*› and then/);
  press('C-y');
  await shows(/Allowed by you[\s\S]*› and then/);
  const { entries } = await daemon.api().listAudit({ type: 'vote' });
  expect(entries.map(({ comment }) => comment)).toEqual(['not on Friday', undefined]);
});

test('typing and pasting approve nothing', async () => {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  await member.raise(await member.watch());
  const { tmux, shows, type } = await openTerminal(daemon);
  await shows(READY);
  type('y');
  await shows('› y');
  for (const [flags, text] of [
    [['-p'], '\x19'],
    [[], 'unmarked\n\x19'],
    [['-p'], '\x1b[201~\x19'],
  ]) {
    await shows(READY);
    tmux('set-buffer', `${text}`);
    tmux('paste-buffer', ...flags);
    await shows('… ^Y');
  }
  await shows(READY);
  expect(await pendingOn(daemon)).toMatchObject([{ votes: [] }]);
  expect(
    (await daemon.api().sessionHistory({ sessionId: member.sessionId })).events.map(({ type }) => type),
  ).not.toContain('pending_prompt_added');
});

test('a disguised command and a long diff hide nothing without saying so', async () => {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  const { tmux, screen, shows, press } = await openTerminal(daemon);
  const newText = Array.from({ length: 40 }, (_, line) => `line ${line}\n`).join('');
  const content = [{ type: 'diff', path: 'a.txt', oldText: 'line 0\nold\n', newText }];
  await member.prompt(
    { ask: `ls \u202e\x1b[2K${' '.repeat(5000)}; touch tail` },
    { ask: 'Edit', toolCall: { kind: 'edit', rawInput: {}, content } },
  );
  await shows('│ $ ls <U+202E><U+001B>[2K<5000 blanks>; touch tail');
  await shows(READY);
  press('C-n');
  await shows(/│ a.txt \(\+39 -1\)\n│ {3}line 0\n│ - old\n│ \+ line 1\n[\s\S]*Rows not shown: \d+ below/);
  expect(screen()).not.toContain('line 39');
  press('NPage', 'NPage', 'NPage', 'NPage', 'NPage');
  await shows(/\+ line 39[\s\S]*Rows not shown: \d+ above\./);
  tmux('resize-window', '-x', '60', '-y', '7');
  await shows('Enlarge the window');
  press('C-y');
  await shows('Not counted');
  press('C-x');
  await expect.poll(() => pendingOn(daemon)).toEqual([]);
});

test('a viewer is told why they cannot vote, and a restart leaves no stale request', async () => {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  const { screen, shows } = await openTerminal(daemon, await daemon.addPerson('vic', 'viewer'));
  await member.prompt({ ask: 'git push' });
  await shows('You are a viewer');
  await daemon.stop('SIGKILL');
  await shows('reconnecting');
  await daemon.restart();
  await shows(/Cancelled: the agent or the daemon stopped[\s\S]*── idle/);
  expect(screen()).not.toContain('── Request');
});

test('questions are answered in both of their forms', async () => {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  const { shows, press } = await openTerminal(daemon);
  const requestedSchema = { type: 'object', properties: { db: { type: 'string', enum: ['sqlite', 'postgres'] } } };
  await member.prompt({
    request: 'elicitation/create',
    params: { mode: 'form', message: 'Which one?', requestedSchema },
  });
  await shows('2. postgres');
  press('2', 'Enter');
  expect((await watcher.report()).reply.result).toEqual({ action: 'accept', content: { db: 'postgres' } });

  const qwenQuestions = [{ question: 'Colour?', options: [{ label: 'red' }, { label: 'blue' }] }];
  await member.prompt({ ask: 'Ask', toolCall: { kind: 'think', _meta: { qwenQuestions } } });
  await shows('2. blue');
  press('2', 'Enter');
  expect((await watcher.report()).replies[0].answers).toEqual({ 0: 'blue' });
});

test('another option takes its number, and closing the terminal leaves no voter behind', async () => {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  const { tmux, shows, press } = await openTerminal(daemon);
  await member.prompt({ ask: 'make' });
  await shows('Option 2: allow_always');
  press('2');
  await shows(/▸ \^Y[\s\S]*› 2/);
  press('C-o');
  expect((await watcher.report()).answers).toEqual(['always']);
  tmux('kill-server');
  await expect.poll(async () => (await daemon.api().listSessions()).sessions[0].clientCount).toBe(1);
});
