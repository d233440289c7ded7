import { join as joinPath } from 'node:path';
import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { startDemo } from '../console/demo.ts';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import type { Step } from '../support/steps.ts';
import { button, DESKTOP, join, newPage, PHONE, see, useChromium, visit } from './browser.ts';

useChromium();

/** A folder to save a picture of each screen in, for looking them over. */
const { SCREENSHOTS } = process.env;

/** Scans what is on show, in both themes and at both widths. */
async function inspect(page: Page, screen: string): Promise<void> {
  await page.evaluate(axe.source);
  for (const colorScheme of ['light', 'dark'] as const) {
    for (const viewport of [DESKTOP, PHONE]) {
      const name = `${screen}-${viewport.width}-${colorScheme}`;
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
      // Buttons are dimmed just after they move, and the scan skips those that are.
      await page.waitForFunction(() => !document.querySelector('.choices [aria-disabled=true]'));
      const { violations } = await page.evaluate<axe.AxeResults>(
        'axe.run({ resultTypes: ["violations"], preload: false })',
      );
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
      expect.soft(found, name).toEqual([]);
      const tooWide = await page.evaluate(() =>
        [...document.querySelectorAll('html, .scroller')].some((box) => box.scrollWidth > box.clientWidth),
      );
      expect.soft(tooWide, `${name} scrolls sideways`).toBe(false);
      if (SCREENSHOTS) await page.screenshot({ path: joinPath(SCREENSHOTS, `${name}.png`) });
    }
  }
}

const MESSAGE = `## What I found
The **retry** in \`upload.ts\` never waits. See [the guide](https://example.com).

- It hammers the server
- It hides the first error

| Attempt | Delay |
|---|---|
| 1 | 100 ms |

\`\`\`ts
await sleep(100 * 2 ** attempt);
\`\`\``;

const TURN: Step[] = [
  { update: { sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'Look at the retry first.' } } },
  {
    update: {
      sessionUpdate: 'plan',
      entries: [
        { content: 'Find the cause', status: 'completed' },
        { content: 'Add a back-off', status: 'in_progress' },
        { content: 'Run the tests', status: 'pending' },
      ],
    },
  },
  { update: { sessionUpdate: 'tool_call', toolCallId: '1', kind: 'execute', status: 'completed', title: 'npm ci' } },
  { say: MESSAGE },
];

async function busyDaemon() {
  const rules = [{ command: 'git push *', then: 'consensus', quorum: 2 }];
  const daemon = await startDaemon({ policy: { rules }, flags: ['--enable-session-shell'] });
  const page = await join(daemon, 'owner');
  const ana = await Member.attach(daemon.api(await daemon.addPerson('ana')));
  await daemon.addPerson('bo');
  const watcher = await ana.watch();
  await daemon.api().prompt({ sessionId: ana.sessionId, prompt: [{ type: 'text', text: 'Fix the flaky upload' }] });
  const decided = await ana.raise(watcher, { ask: 'npm test' });
  await ana.vote(decided, 'allow', { grant: true });
  await ana.prompt(...TURN);
  await see(page, 'Recently decided');
  return { daemon, page, ana, watcher, decided };
}

test('the screens that show requests', async () => {
  const { daemon, page, ana, watcher, decided } = await busyDaemon();
  await inspect(page, 'inbox-empty');
  await visit(page, `sessions/${ana.sessionId}`);
  await see(page, 'unasked');
  await inspect(page, 'session');

  const requestId = await ana.raise(watcher, { ask: 'git push origin \u202Emain' });
  await ana.vote(requestId, 'allow', { comment: 'The tests pass.' });
  await see(page, 'The tests pass.');
  await inspect(page, 'session-waiting');

  const diff = {
    type: 'diff',
    path: `${daemon.workspace}/upload.ts`,
    oldText: 'a\nretry();\n',
    newText: 'a\nwait();\n',
  };
  const properties = { store: { type: 'string', enum: ['SQLite', 'Files'] }, why: { type: 'string' } };
  const steps: Step[] = [
    { ask: 'Edit', toolCall: { kind: 'edit', content: [diff], rawInput: { file: 'upload.ts' } } },
    { request: 'elicitation/create', params: { message: 'Where should it go?', requestedSchema: { properties } } },
  ];
  for (const step of steps) await (await Member.attach(ana.api, { sessionScope: 'thread' })).prompt(step);
  await visit(page, 'inbox');
  await page.getByText('More options').first().click();
  await see(page, 'Where should it go?');
  await inspect(page, 'inbox');

  await visit(page, `requests/${decided}`);
  await see(page, 'Allowed by ana');
  await inspect(page, 'request');
}, 240_000);

test('the other screens', async () => {
  const { page } = await busyDaemon();
  const screens = {
    sessions: 'Fix the flaky upload',
    audit: 'asks for a grant',
    grants: 'npm test',
    settings: 'Workspace',
  };
  for (const [route, landmark] of Object.entries(screens)) {
    await visit(page, route);
    await see(page, landmark);
    await inspect(page, route);
  }
  await visit(page, 'people');
  await button(page, 'Add device').first().click();
  await see(page, 'Link for owner');
  await inspect(page, 'people');
}, 240_000);

test('nodes, where there are any', async () => {
  const page = await join(await startDaemon(), 'owner');
  const node = { agent: 'claude', workspace: '/srv/app', lastSeenAt: new Date().toISOString() };
  const nodes = [
    { ...node, name: 'build-1', up: true },
    { ...node, name: 'build-2', up: false },
  ];
  await page.route('**/nodes', (route) => route.fulfill({ json: { nodes } }));
  await visit(page, 'sessions');
  await see(page, 'last seen');
  await inspect(page, 'nodes');
  const [request] = await Promise.all([
    page.waitForRequest('**/session'),
    page.getByRole('button', { name: /New session on/ }).click(),
  ]);
  expect(request.postDataJSON()).toEqual({ sessionScope: 'thread', node: 'build-1' });
}, 240_000);

test('the sign-in screen and the demo', async () => {
  const { link } = await startDemo();
  const page = await newPage();
  await page.goto(new URL('/#pair=wrong', link).href);
  await see(page, 'does not know that link');
  await inspect(page, 'sign-in');
  await page.goto(link);
  await see(page, 'Edit files');
  await inspect(page, 'demo');
}, 240_000);
