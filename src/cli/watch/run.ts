import { AssentError } from '../../protocol/errors.ts';
import type { DaemonEvent } from '../../protocol/events.ts';
import { createClient } from '../../sdk/client.ts';
import type { TargetOptions } from '../arguments.ts';
import { chooseSession, shortId } from '../client/lookup.ts';
import { Seat } from '../client/seat.ts';
import { findTarget } from '../connect.ts';
import { outcomeOf } from '../display/terms.ts';
import { print } from '../output.ts';
import { Actions } from './actions.ts';
import { Screen } from './screen.ts';

const TICK_MS = 250;
const RENEW_SEAT_MS = 60_000;

/** The transcript may have scrolled past the request, so its outcome is also told where its card was. */
function announce(screen: Screen, { sessionId, publicClientId }: Seat, { type, data }: DaemonEvent): void {
  if (type !== 'permission_resolved' || data.sessionId !== sessionId) return;
  screen.notice = { text: `Request ${shortId(data.requestId)}: ${outcomeOf(data, publicClientId)}`, style: 'dim' };
}

export async function watch(prefix: string | undefined, options: TargetOptions & { new?: boolean }): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new AssentError(
      'invalid_request',
      'This needs a terminal. In a script, use `assent pending` and `assent prompt`.',
    );
  }
  const target = findTarget(options);
  const api = createClient(target);
  const me = await api.whoAmI();
  const sessionId = await chooseSession(api, prefix, options.new);
  const history = await api.sessionHistory({ sessionId });
  const seat = new Seat(api, target, sessionId);
  await seat.take();

  const ending = new AbortController();
  const { signal } = ending;
  const quit = (): void => ending.abort();
  for (const name of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.once(name, quit);
  const screen = new Screen(
    sessionId,
    () => ({ ...me, publicClientId: seat.publicClientId }),
    new Actions(api, seat),
    quit,
  );
  if (history.hasMore)
    screen.view.items.push({
      kind: 'notice',
      level: 'info',
      text: 'Earlier events are not shown.',
      eventId: undefined,
      at: 0,
    });
  for (const event of history.events) screen.view.apply(event);

  // A seat lapses while its device sleeps. If renewing fails, the streams show why.
  const renewSeat = (): void => void seat.take().catch(() => {});
  const timers = [setInterval(() => screen.refresh(), TICK_MS), setInterval(renewSeat, RENEW_SEAT_MS)];

  async function followSession(): Promise<void> {
    const cursor = { sessionId, after: history.lastEventId, epoch: history.eventEpoch };
    for await (const event of api.followSession(cursor, { ...seat.as, signal })) {
      screen.view.apply(event);
      screen.refresh();
    }
  }

  /** Cards come from this stream, whose snapshots are complete however far back a request was made. */
  async function followPending(): Promise<void> {
    let wasAway = false;
    const onState = (state: string): void => {
      if (state === 'reconnecting') [screen.connected, wasAway] = [false, true];
      else if (wasAway) renewSeat();
    };
    for await (const event of api.followPending({}, { signal, onState })) {
      screen.connected = true;
      screen.inbox.apply(event);
      announce(screen, seat, event);
      screen.refresh();
    }
  }

  try {
    await Promise.race([followSession(), followPending()]);
  } finally {
    quit();
    for (const timer of timers) clearInterval(timer);
    screen.terminal.close();
    await seat.leave();
  }
  print(
    screen.view.closed
      ? 'The session was closed.'
      : `The session goes on. Come back with: assent watch ${shortId(sessionId)}`,
  );
}
