import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { button, join, PHONE, press, see, useChromium, visit } from './browser.ts';

useChromium();

async function watching() {
  const daemon = await startDaemon();
  const owner = await Member.attach(daemon.api());
  const page = await join(daemon, 'ana', 'approver', { viewport: PHONE });
  await visit(page, `sessions/${owner.sessionId}`);
  return { daemon, owner, page, watcher: await owner.watch(), card: page.getByRole('article') };
}

test('a disguised command is shown for what it is, tail and all', async () => {
  const { owner, page, watcher, card } = await watching();
  const ask = `echo <img src=x onerror=alert(1)> \u202Eok\u200B\x1b[2K${' '.repeat(5000)}; touch marker`;
  await owner.raise(watcher, { ask, toolCall: { title: 'List files', rawInput: { command: ask, cwd: '/etc' } } });
  await see(card, 'This holds hidden characters');
  expect(await card.locator('.command').innerText()).toBe(
    'echo <img src=x onerror=alert(1)> <U+202E>ok<U+200B><U+001B>[2K<5000 blanks>; touch marker',
  );
  await see(card, '"cwd": "/etc"');
  expect(await page.locator('img').count()).toBe(0);
  expect(await card.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);
});

test('what is too long to show at once says how much is missing', async () => {
  const { owner, watcher, card } = await watching();
  const newText = Array.from({ length: 450 }, (_, index) => `line ${index + 1}\n`).join('');
  const content = [{ type: 'diff', path: '/elsewhere/a.txt', oldText: null, newText }];
  await owner.raise(watcher, { ask: `${'x'.repeat(21_000)} TAIL`, toolCall: { content } });
  await card.getByText('1,005 more characters not shown').click();
  await see(card, /x TAIL$/);
  await card.getByText('250 more lines not shown').click();
  await see(card, 'line 450');
});

test('only a path inside the workspace is shortened', async () => {
  const { daemon, owner, watcher, card } = await watching();
  const outside = [`${daemon.workspace}/../a`, `${daemon.workspace}-old/a`, '/etc/a'];
  const locations = [`${daemon.workspace}/src/a`, ...outside].map((path) => ({ path }));
  await owner.raise(watcher, { toolCall: { kind: 'delete', locations } });
  await expect.poll(() => card.locator('.path').allInnerTexts()).toEqual(['src/a', ...outside]);
});

test('a tool that merely takes a command is named', async () => {
  const { owner, watcher, card } = await watching();
  await owner.raise(watcher, { ask: 'uptime', toolCall: { kind: 'other', title: 'Run on production over ssh' } });
  await see(card, 'Run on production over ssh');
});

test('an option cannot pass for a refusal by its name', async () => {
  const { owner, watcher, card } = await watching();
  await owner.raise(watcher, { options: [{ optionId: 'yes', name: 'Reject', kind: 'allow_once' }] });
  await button(card, 'Reject (this allows it)').waitFor();
});

test('Markdown is formatted, but runs nothing and loads nothing', async () => {
  const { daemon, owner, page } = await watching();
  const requests: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  const picture = `${daemon.url}/picture.png`;
  const say = `**bold** ⚠️ a\u202Eb <script>alert(1)</script> ![a cat](${picture}) [run](javascript:alert(1)) <img src="${picture}">`;
  await owner.prompt({ say });
  const message = page.locator('.item-message');
  await see(message, '⚠️ a<U+202E>b <script>alert(1)</script>');
  expect(await message.locator('strong').innerText()).toBe('bold');
  expect(await message.locator('a').allInnerTexts()).toEqual(['[image: a cat]']);
  expect(await message.locator('img, script').count()).toBe(0);
  expect(requests).not.toContain(picture);
});

test('fields of the wrong type and endless nesting leave the console working', async () => {
  const { owner, page, watcher, card } = await watching();
  const odd = { toString: 1, type: 'script', props: {} };
  await owner.prompt(
    { say: '> '.repeat(9000) },
    { update: { sessionUpdate: 'plan', entries: [{ content: odd, status: odd }, null] } },
    { update: { sessionUpdate: 'tool_call', toolCallId: 'a', title: odd, kind: 'constructor', locations: odd } },
  );
  await owner.raise(watcher, { toolCall: { title: odd, kind: odd, rawInput: [odd], content: [{ type: 'diff' }, 7] } });
  await press(card, 'Reject');
  await see(page, 'Rejected by ana');
});
