import { existsSync, readFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { button, join, PHONE, press, see, sendPrompt, useChromium, visit } from './browser.ts';

useChromium();

const CONSENSUS = { permissionStrategy: 'consensus', consensusQuorum: 2 };

async function twoPeople(policy: object = CONSENSUS) {
  const daemon = await startDaemon({ policy });
  const ana = await join(daemon, 'ana');
  const bo = await join(daemon, 'bo', 'approver', { viewport: PHONE });
  const owner = await Member.attach(daemon.api());
  return { daemon, ana, bo, owner, watcher: await owner.watch(), marker: joinPath(daemon.workspace, 'marker') };
}

test('two people reach a quorum, through a reload and a change of sides', async () => {
  const { ana, bo, owner, watcher, marker } = await twoPeople();
  await visit(ana, `sessions/${owner.sessionId}`);
  await sendPrompt(ana, { ask: 'git push origin main', touch: marker });
  await see(bo, 'git push origin main');
  await see(bo, 'Prompted by ana');
  await see(bo, '2 of 3 must agree');
  await see(bo, /\d:\d\d left/);

  await press(ana, 'Allow');
  await see(bo, 'ana voted Allow');
  await ana.reload();
  await see(ana, 'You voted Allow');
  await see(ana, 'Awaiting bo');

  await bo.getByText('More options').click();
  await bo.getByLabel('Comment').fill('Not on a Friday');
  await press(bo, 'Reject');
  await see(ana, 'bo: Not on a Friday');
  expect(existsSync(marker)).toBe(false);

  await press(bo, 'Allow');
  for (const page of [ana, bo]) await see(page, 'Allowed by ana, bo');
  expect((await watcher.report()).answers).toEqual(['allow']);
  expect(readFileSync(marker, 'utf8').trim().split('\n')).toHaveLength(1);
});

test('the loser of a race is told who decided, and is never shown a success', async () => {
  const { ana, bo, owner, watcher, marker } = await twoPeople({});
  await owner.raise(watcher, { touch: marker });
  const held = new Promise<() => Promise<void>>((resolve) =>
    ana.route('**/permission/*', (route) => resolve(() => route.continue())),
  );
  await press(ana, 'Allow');
  const release = await held;
  await see(ana, 'Sending…');
  expect(await ana.getByText(/You voted|Vote recorded|Allowed/).count()).toBe(0);

  await press(bo, 'Reject');
  await see(bo, 'Rejected by bo');
  const [late] = await Promise.all([ana.waitForResponse('**/permission/*'), release()]);
  expect((await late.json()).code).toBe('permission_already_resolved');
  await see(ana, 'Rejected by bo');
  expect((await watcher.report()).answers).toEqual(['reject']);
  expect(existsSync(marker)).toBe(false);
});

test('a vote that is lost on the way is not shown as cast', async () => {
  const { ana, owner, watcher } = await twoPeople();
  await owner.raise(watcher);
  await ana.route('**/permission/*', (route) => route.abort());
  await press(ana, 'Allow');
  await see(ana, 'did not confirm your vote');
  expect(await button(ana, 'Allow').getAttribute('aria-pressed')).toBe('false');
});

test('someone who was offline cannot vote meanwhile, and learns what they missed', async () => {
  const { daemon, ana, bo, owner, watcher } = await twoPeople({});
  const viewer = await join(daemon, 'vi', 'viewer');
  await owner.raise(watcher, { ask: 'make first' });
  await see(viewer, 'You are a viewer');
  await see(bo, 'make first');
  for (const page of [bo, viewer]) {
    await page.context().setOffline(true);
    // The emulation refuses new connections, but leaves open ones alone.
    await page.evaluate(() => window.stop());
    await see(page, 'Reconnecting');
  }
  expect(await button(bo, 'Allow').isDisabled()).toBe(true);

  await press(ana, 'Allow');
  await watcher.report();
  await owner.raise(watcher, { ask: 'make second' });
  for (const page of [bo, viewer]) {
    await page.context().setOffline(false);
    await see(page, 'Allowed by ana');
    await see(page, 'make second');
  }
  await press(bo, 'Allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
});

test('after the daemon is killed, both stay signed in, see the request cancelled, and carry on', async () => {
  const { daemon, ana, bo, owner, marker } = await twoPeople();
  await visit(ana, `sessions/${owner.sessionId}`);
  await sendPrompt(ana, { say: 'Before the crash.' }, { ask: 'deploy', touch: marker });
  await press(ana, 'Allow');
  await see(bo, 'ana voted Allow');

  await daemon.stop('SIGKILL');
  for (const page of [ana, bo]) await see(page, 'Reconnecting');
  await daemon.restart();
  for (const page of [ana, bo]) await see(page, 'Cancelled: the agent or the daemon stopped');
  expect(await ana.locator('.item-message').allInnerTexts()).toEqual(['Before the crash.']);

  await sendPrompt(ana, { ask: 'deploy', touch: marker });
  await press(bo, 'Allow');
  await see(ana, '1 more vote needed');
  expect(existsSync(marker)).toBe(false);
  await press(ana, 'Allow');
  await expect.poll(() => existsSync(marker)).toBe(true);
});

test('a press does not count on a card that has just moved', async () => {
  const { daemon, ana, owner, watcher } = await twoPeople({});
  const first = await owner.raise(watcher, { ask: 'ls' });
  const other = await Member.attach(daemon.api(), { sessionScope: 'thread' });
  const second = await other.raise(await other.watch(), { ask: 'rm -r build' });
  await see(ana, 'rm -r build');

  // The press lands in the very moment at which the second card takes the place of the first.
  await ana.evaluate(() => {
    const [gone, next] = document.querySelectorAll('article');
    new MutationObserver((_, observer) => {
      if (gone.isConnected) return;
      observer.disconnect();
      next.querySelector<HTMLElement>('.choices button')?.click();
    }).observe(document.body, { childList: true, subtree: true });
  });
  await owner.vote(first, 'allow');
  await see(ana, 'had just moved');
  expect((await daemon.api().listPending()).pending.map(({ requestId }) => requestId)).toEqual([second]);
});

test('a link opens a request, and later says how it ended to those who may know', async () => {
  const { daemon, ana, owner, watcher } = await twoPeople({ selfApproval: false });
  const requestId = await owner.raise(watcher);
  await see(await join(daemon, 'owner'), 'You sent the prompt, and only others can decide this.');
  await visit(ana, `requests/${requestId}`);
  await ana.getByText('More options').click();
  await ana.getByLabel('allow exactly this again').check();
  await press(ana, 'Allow for the session');
  await see(ana, 'Allowed by ana');
  await ana.reload();
  await see(ana, 'Allowed by ana');
  await see(ana, 'git push');

  const viewer = await join(daemon, 'vi', 'viewer');
  await visit(viewer, `requests/${requestId}`);
  await see(viewer, 'This is not waiting');
  expect((await daemon.api().listAudit({ type: 'refusal' })).entries).toEqual([]);

  await visit(ana, 'grants');
  await button(ana, 'Revoke').click();
  await see(ana, 'No grants');
});

test('until people are invited, a device is one voter over all its tabs and reloads', async () => {
  const daemon = await startDaemon({ policy: CONSENSUS });
  const terminal = await Member.attach(daemon.api());
  const page = await join(daemon, 'owner');
  const tabs = [page, await page.context().newPage()];
  await Promise.all(tabs.map((tab) => tab.goto(`${daemon.url}/#/sessions/${terminal.sessionId}`)));
  for (const tab of tabs) await see(tab, 'Here: owner');
  await page.reload();
  await see(page, 'Here: owner');

  await terminal.raise(await terminal.watch());
  await see(page, '2 of 2 must agree');
  await press(page, 'Allow');
  await see(tabs[1], 'You voted Allow');
  await press(tabs[1], 'Reject');
  await see(page, 'You voted Reject');
  expect((await daemon.api().listPending()).pending[0].votes).toHaveLength(1);
});

test('two tabs that open a session at the same moment never become two voters', async () => {
  const daemon = await startDaemon();
  const page = await join(daemon, 'owner');
  const tabs = [page, await page.context().newPage()];
  await tabs[1].goto(daemon.url);
  for (let round = 0; round < 30; round++) {
    const { sessionId } = await Member.attach(daemon.api(), { sessionScope: 'thread' });
    await Promise.all(
      tabs.flatMap((tab) => [tab.waitForResponse(`**/${sessionId}/events*`), visit(tab, `sessions/${sessionId}`)]),
    );
    expect((await daemon.api().sessionStatus({ sessionId })).clients).toHaveLength(2);
  }
}, 180_000);
