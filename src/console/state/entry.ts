// How a tab comes to be signed in: by a link, or by what an earlier link left behind.

import { Account } from './account.ts';
import { bearerHeaders, cookieHeaders, KEY_ITEM, pair } from './credential.ts';
import { hasCode } from './foreground.ts';

/** The demo's two tokens stay in their tab, so that they never replace this browser's pairing with a real daemon. */
const DEMO_ITEM = 'assent.demo';

export type Entry =
  | { state: 'signed in'; account: Account; second?: Account | undefined }
  | { state: 'signed out'; error?: unknown }
  | { state: 'unreachable'; error: unknown }
  /** The link is for someone other than who is signed in. */
  | { state: 'torn'; current: string; invited: string };

const isRefusal = (error: unknown): boolean =>
  hasCode(error, 'unauthorized', 'invitation_used', 'invitation_expired', 'too_many_attempts', 'role_forbidden');

/** Takes a link's secret out of the address bar, and so out of bookmarks and screenshots. */
export function takeLink(): string | undefined {
  const { hash } = location;
  if (!/^#(pair|demo)=/.test(hash)) return undefined;
  history.replaceState(null, '', '/');
  return hash;
}

async function resumeDemo(): Promise<Entry | undefined> {
  const [first, second, sessionId] = sessionStorage.getItem(DEMO_ITEM)?.split(',') ?? [];
  if (!first || !second) return undefined;
  try {
    const [account, other] = await Promise.all([
      Account.open(bearerHeaders(first)),
      Account.open(bearerHeaders(second)),
    ]);
    if (!location.hash) history.replaceState(null, '', `#/sessions/${sessionId}`);
    return { state: 'signed in', account, second: other };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    sessionStorage.removeItem(DEMO_ITEM);
    return undefined;
  }
}

async function resume(): Promise<Entry> {
  try {
    return (await resumeDemo()) ?? { state: 'signed in', account: await Account.open(cookieHeaders()) };
  } catch (error) {
    if (!isRefusal(error)) return { state: 'unreachable', error };
    const wasPaired = localStorage.getItem(KEY_ITEM) !== null;
    return { state: 'signed out', error: wasPaired && new Error('This browser’s pairing is no longer valid here.') };
  }
}

/** `link` may also be a bare code or token. */
export async function enter(link?: string, replace = false): Promise<Entry> {
  if (link === undefined) return resume();
  const [, kind, secret = link] = /#(pair|demo)=(.*)$/.exec(link) ?? [];
  if (kind === 'demo') {
    sessionStorage.setItem(DEMO_ITEM, secret);
    return resume();
  }
  sessionStorage.removeItem(DEMO_ITEM);
  try {
    const { name } = await pair(secret, replace);
    const entry = await resume();
    if (entry.state !== 'signed in' || entry.account.me.name === name) return entry;
    return { state: 'torn', current: entry.account.me.name, invited: name };
  } catch (error) {
    if (hasCode(error, 'unreachable')) return { state: 'unreachable', error };
    // Opening one's own link a second time is no reason to be turned away.
    const entry = await resume();
    if (entry.state === 'signed in' && hasCode(error, 'invitation_used')) return entry;
    const unknown =
      hasCode(error, 'unauthorized') && new Error('This daemon does not know that link. Ask for a new one.');
    return { state: 'signed out', error: unknown || error };
  }
}
