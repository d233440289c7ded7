import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import which from 'which';
import type { TestDaemon } from '../support/daemon.ts';
import type { Step } from '../support/steps.ts';

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 844 };

const FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
const WAIT_MS = 20_000;

let browser: Browser;

/** Starts one Chromium for the calling file. */
export function useChromium(): void {
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? which.sync('chromium'), args: FLAGS });
  });
  afterAll(() => browser.close());
}

/** A page in a browser profile of its own. A script error or a breach of the content security policy fails the test. */
export async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  const context = await browser.newContext({ viewport: DESKTOP, ...options });
  const faults: string[] = [];
  context.setDefaultTimeout(WAIT_MS);
  context.on('weberror', (event) => faults.push(`${event.error().stack}`));
  context.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  context.on('dialog', (dialog) => (dialog.type() === 'confirm' ? dialog.accept() : faults.push(dialog.message())));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return context.newPage();
}

/** Invites someone, and opens their link. */
export async function join(
  daemon: TestDaemon,
  name: string,
  role: 'viewer' | 'requester' | 'approver' = 'approver',
  options?: BrowserContextOptions,
): Promise<Page> {
  const { link } = await daemon.api().invite({ name, role: name === 'owner' ? undefined : role });
  const page = await newPage(options);
  await page.goto(link);
  await page.getByText('Connected', { exact: true }).waitFor({ state: 'attached' });
  return page;
}

export const see = (scope: Page | Locator, text: string | RegExp): Promise<void> =>
  scope.getByText(text).first().waitFor();

export const button = (scope: Page | Locator, name: string): Locator =>
  scope.getByRole('button', { name, exact: true });

/** Goes to a route without loading the page again. */
export const visit = (page: Page, route: string): Promise<unknown> =>
  page.goto(new URL(`/#/${route}`, page.url()).href);

/** Presses as a person would: once more, if the console says that the card had just moved. */
export async function press(scope: Page | Locator, name: string): Promise<void> {
  do await button(scope, name).click();
  while (await scope.getByText('had just moved').isVisible());
}

export async function sendPrompt(page: Page, ...steps: Step[]): Promise<void> {
  await page.getByRole('textbox', { name: 'Prompt' }).fill(JSON.stringify(steps));
  await page.getByRole('button', { name: /^(Send|Queue)$/ }).click();
  await expect.poll(() => page.getByRole('textbox', { name: 'Prompt' }).inputValue()).toBe('');
}
