import { AssentError } from '../../protocol/errors.ts';
import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import type { PendingRequest } from '../../protocol/permissions.ts';
import type { AssentClient } from '../../sdk/client.ts';
import { withAttachLock } from './attach-lock.ts';

const SHORT_ID_LENGTH = 8;
/** A shorter one could easily match a request that has taken the place of the one that was meant. */
const MIN_PREFIX_LENGTH = 4;

export const shortId = (id: string): string => id.slice(0, SHORT_ID_LENGTH);

/** The one id that is, or starts with, `prefix`. */
export function expand(prefix: string, ids: readonly string[]): string | undefined {
  if (ids.includes(prefix)) return prefix;
  if (prefix.length < MIN_PREFIX_LENGTH) {
    throw new AssentError('invalid_request', `Give at least ${MIN_PREFIX_LENGTH} characters of the id.`);
  }
  const matches = ids.filter((id) => id.startsWith(prefix));
  if (matches.length > 1) throw new AssentError('invalid_request', `${prefix} could be any of: ${matches.join(', ')}.`);
  return matches[0];
}

export async function requestNamed(api: AssentClient, prefix: string): Promise<PendingRequest | undefined> {
  const { pending } = await api.listPending();
  const id = expand(
    prefix,
    pending.map(({ requestId }) => requestId),
  );
  return pending.find(({ requestId }) => requestId === id);
}

export async function allSessions(api: AssentClient): Promise<SessionSummary[]> {
  const sessions: SessionSummary[] = [];
  for (let cursor: number | undefined; ; ) {
    const page = await api.listSessions({ cursor });
    sessions.push(...page.sessions);
    if (page.nextCursor === undefined) return sessions;
    cursor = Number(page.nextCursor);
  }
}

async function start(api: AssentClient, sessionScope: 'single' | 'thread'): Promise<string> {
  const { sessionId, clientId } = await api.createSession({ sessionScope });
  await api.detach({ sessionId }, { clientId });
  return sessionId;
}

async function sharedSession(api: AssentClient): Promise<string> {
  const [sessions, { workspaceCwd }] = await Promise.all([allSessions(api), api.capabilities()]);
  const shared = sessions.find((session) => session.shared && !session.closed && session.workspaceCwd === workspaceCwd);
  return shared?.sessionId ?? start(api, 'single');
}

/** The id of the named session, of a new one, or else of the workspace's shared one. */
export async function chooseSession(api: AssentClient, prefix: string | undefined, isNew = false): Promise<string> {
  if (isNew && prefix !== undefined)
    throw new AssentError('invalid_request', 'Name a session or give --new, not both.');
  if (isNew) return start(api, 'thread');
  if (prefix === undefined) return withAttachLock(() => sharedSession(api));
  const sessions = await allSessions(api);
  const sessionId = expand(
    prefix,
    sessions.map((session) => session.sessionId),
  );
  if (sessionId !== undefined) return sessionId;
  throw new AssentError('session_not_found', `There is no session ${prefix}. \`assent sessions\` lists them.`);
}
