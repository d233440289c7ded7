import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { button, join, press, see, sendPrompt, useChromium } from './browser.ts';

useChromium();

async function inNewSession() {
  const daemon = await startDaemon({ flags: ['--enable-session-shell'] });
  const page = await join(daemon, 'owner');
  await page.getByRole('link', { name: 'Sessions', exact: true }).click();
  await button(page, 'New session').click();
  await see(page, 'Here: owner');
  return { daemon, page };
}

test('prompts queue, a turn can be stopped, and mode, model and shell work', async () => {
  const { page } = await inNewSession();
  await sendPrompt(page, { ask: 'sleep' });
  await sendPrompt(page, { say: 'Next in line.' });
  await see(page.getByRole('list', { name: 'Queued prompts' }), 'Next in line.');
  await button(page, 'Stop').click();
  await see(page.locator('.item-message').last(), 'Next in line.');
  expect(await page.getByRole('article').count()).toBe(0);

  await page.getByLabel(/^Mode(?!l)/).selectOption('plan');
  await see(page, 'Mode set to plan by owner.');
  await page.getByLabel('Model').selectOption('large');
  await see(page, 'Model set to large by owner.');

  await button(page, 'Shell').click();
  await page.getByLabel('Shell command').fill('echo $((6 * 7)); exit 3');
  await page.keyboard.press('Enter');
  await see(page.locator('.item-shell .output'), '42');
  await see(page.locator('.item-shell .tag'), 'exit 3');
});

test('a closed session can be read without reopening it, and then reopened', async () => {
  const { daemon, page } = await inNewSession();
  await sendPrompt(page, { say: 'Kept.' });
  await see(page.locator('.item-message'), 'Kept.');
  await button(page, 'Close').click();
  await see(page, 'The session was closed');
  await page.reload();
  await button(page, 'Reopen this session').waitFor();
  expect((await daemon.api().listSessions()).sessions[0].closed).toBe(true);
  await button(page, 'Reopen this session').click();
  await sendPrompt(page, { say: 'Back.' });
  await see(page.locator('.item-message').last(), 'Back.');
});

test('a prompt whose answer was lost runs once when it is sent again', async () => {
  const { page } = await inNewSession();
  await page.route('**/prompt', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.getByRole('textbox', { name: 'Prompt' }).fill('once');
  await page.keyboard.press('Enter');
  await see(page, 'Cannot reach the daemon');
  await page.keyboard.press('Enter');
  await expect.poll(() => page.getByRole('textbox', { name: 'Prompt' }).inputValue()).toBe('');
  await sendPrompt(page, { say: 'End.' });
  await see(page.locator('.item-message').last(), 'End.');
  expect(await page.locator('.item-prompt').count()).toBe(2);
});

test('a hidden tab holds no connection, and catches up when it is shown', async () => {
  const { daemon, page } = await inNewSession();
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  const streams = async () => (await daemon.api().deepHealth()).streams;
  await expect.poll(streams).toBe(2);
  await setHidden(true);
  await expect.poll(streams).toBe(0);
  const [{ sessionId }] = (await daemon.api().listSessions()).sessions;
  await daemon.api().prompt({ sessionId, prompt: [{ type: 'text', text: 'Meanwhile.' }] });
  await setHidden(false);
  await see(page.locator('.item-message'), 'Meanwhile.');
});

test('a session that cannot be reached at first is tried again', async () => {
  const { page } = await inNewSession();
  await page.route('**/history*', (route) => route.abort(), { times: 1 });
  await page.reload();
  await see(page, 'Cannot reach the daemon');
  await see(page, 'Here: owner');
  await expect.poll(() => page.getByRole('alert').count()).toBe(0);
});

test('the transcript follows a flood, but not once someone scrolls up', async () => {
  const { page } = await inNewSession();
  const transcript = page.getByRole('region', { name: 'Transcript' });
  const scrollTop = () => transcript.evaluate((box) => box.scrollTop);
  const left = () => transcript.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  const rounds = Array.from({ length: 60 }, (_, round) => [
    { stream: 50, perSecond: 100 },
    { update: { sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: `${round}` } } },
  ]);
  await sendPrompt(page, ...rounds.flat());
  await page.locator('.item-thought').first().waitFor();
  await expect.poll(left).toBeLessThan(2);

  await transcript.evaluate((box) => box.scrollBy(0, -30));
  await button(page, 'Latest').waitFor();
  const place = await scrollTop();
  await expect.poll(left).toBeGreaterThan(300);
  expect(await scrollTop()).toBe(place);
  await button(page, 'Latest').click();
  await expect.poll(left).toBeLessThan(2);
});

test('both kinds of question get their answers to the agent', async () => {
  const daemon = await startDaemon();
  const page = await join(daemon, 'ry', 'requester');
  const owner = await Member.attach(daemon.api());
  const watcher = await owner.watch();
  const properties = {
    colour: { type: 'string', oneOf: [{ const: 'r', title: 'Red' }] },
    count: { type: 'integer', title: 'How many' },
    tests: { type: 'boolean' },
  };
  const params = { mode: 'form', message: 'Which?', requestedSchema: { type: 'object', properties } };
  await owner.prompt({ request: 'elicitation/create', params });
  await page.getByLabel('Red').check();
  await page.getByLabel('How many').fill('3');
  await press(page, 'Answer');
  expect((await watcher.report()).reply.result).toEqual({
    action: 'accept',
    content: { colour: 'r', count: 3, tests: false },
  });

  const qwenQuestions = [{ question: 'Which store?', options: [{ label: 'SQLite' }, { label: 'Files' }] }];
  await owner.raise(watcher, { toolCall: { kind: 'think', _meta: { qwenQuestions } } });
  await page.getByLabel('SQLite').check();
  await press(page, 'Allow');
  expect((await watcher.report()).replies[0].answers).toEqual({ 0: 'SQLite' });
});

test('a session of 100,000 events opens at its end, stays small, and pages backwards', async () => {
  const daemon = await startDaemon();
  const owner = await Member.attach(daemon.api());
  const { sessionId } = owner;
  const rounds = Array.from({ length: 5000 }, (_, round) => [
    { stream: 19 },
    {
      update: {
        sessionUpdate: 'tool_call',
        toolCallId: `${round}`,
        kind: 'read',
        status: 'completed',
        title: `Step ${round}.`,
      },
    },
  ]);
  await owner.prompt(...rounds.flat());
  const status = () => daemon.api().sessionStatus({ sessionId });
  await expect
    .poll(async () => (await status()).lastEventId, { interval: 200, timeout: 90_000 })
    .toBeGreaterThan(100_001);

  const page = await join(daemon, 'ana');
  await page.goto('about:blank');
  await page.goto(`${daemon.url}/#/sessions/${sessionId}`);
  const shownAt = () => document.querySelector('.item-tool') && performance.now();
  const openedInMs = await (await page.waitForFunction(shownAt)).jsonValue();
  console.log(`A session of 100,000 events opened in ${Math.round(Number(openedInMs))} ms.`);
  const topOf = async (text: string) => (await page.getByText(text).boundingBox())?.y ?? Number.NaN;
  expect(await topOf('Step 4999.')).toBeLessThan(800);

  for (let oldest = 4925; oldest > 4800; oldest -= 25) {
    await button(page, 'Show earlier').scrollIntoViewIfNeeded();
    const [landmark] = await page.locator('.item-tool .headline').allInnerTexts();
    const before = await topOf(landmark);
    await button(page, 'Show earlier').click();
    await see(page, `Step ${oldest - 20}.`);
    expect(Math.abs((await topOf(landmark)) - before)).toBeLessThan(2);
  }
  expect(await page.locator('.item').count()).toBeLessThanOrEqual(150);
  await button(page, 'Latest').click();
  await owner.prompt({ say: 'Still live.' });
  await see(page.locator('.item-message').last(), 'Still live.');
}, 180_000);
