import type { Client } from './clients.ts';
import type { Core } from './core.ts';
import type { Session } from './session.ts';

const MAX_INTERVAL_MS = 30_000;
const DAY_MS = 24 * 60 * 60_000;

function isAwaited(core: Core, session: Session, { publicId }: Client): boolean {
  const mayBeAsked = session.prompts.running?.origin.originatorClientId === publicId;
  return mayBeAsked || core.inbox.requestsIn(session.id).some(({ electorate }) => electorate.includes(publicId));
}

function releaseWhatIsIdle(core: Core, session: Session): void {
  const { idleTimeoutMs } = core.settings.sessions;
  if (idleTimeoutMs === 0) return;
  const cutoff = Date.now() - idleTimeoutMs;
  const { clients, log } = session;
  // Decided before any client is removed: a session leaves memory only once the store has all its changes.
  const unused = clients.all.length + log.readers.size === 0 && log.lastId === log.storedId;
  clients.removeWhere(
    (client) => client.streams === 0 && client.lastSeenAt < cutoff && !isAwaited(core, session, client),
  );
  if (unused && !session.isWorking && session.lastUsedAt < cutoff) core.registry.release(session);
}

function flagSilence(core: Core, session: Session): void {
  if (!session.prompts.running || session.isWaitingForPeople) {
    session.quiet = undefined;
    return;
  }
  session.quiet ??= { since: Date.now(), reported: false };
  const silentMs = Date.now() - session.quiet.since;
  if (session.quiet.reported || silentMs < core.settings.agent.quietAfterMs) return;
  session.quiet.reported = true;
  const seconds = Math.round(silentMs / 1000);
  session.notify(
    'agent_quiet',
    `The agent has said nothing for ${seconds} s. It may be busy; if not, cancel the turn.`,
  );
}

/** In small steps, so that a large backlog holds nobody up. */
function pruneEvents(core: Core): void {
  const { days, gigabytes } = core.settings.retention;
  let more = false;
  const apply = (): void => {
    more = core.store.events.pruneStep({ maxAgeMs: days * DAY_MS, maxBytes: gigabytes * 1e9 });
  };
  core.store.journal.write({ apply, committed: () => more && setImmediate(() => pruneEvents(core)) }, 'soon');
}

/** Starts the periodic work. Returns what stops it. */
export function startHousekeeping(core: Core): () => void {
  let timer: NodeJS.Timeout;
  const sweep = (): void => {
    if (!core.store.journal.failure) {
      for (const session of core.registry.live) {
        flagSilence(core, session);
        releaseWhatIsIdle(core, session);
      }
      pruneEvents(core);
      core.store.idempotency.prune();
    }
    const { sessions, agent } = core.settings;
    const shortest = Math.min(sessions.idleTimeoutMs || Number.POSITIVE_INFINITY, agent.quietAfterMs);
    timer = setTimeout(sweep, Math.min(MAX_INTERVAL_MS, Math.max(shortest / 4, 10))).unref();
  };
  sweep();
  return () => clearTimeout(timer);
}
