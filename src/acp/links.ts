import type { JsonObject } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import { objectAt, type Reply } from './jsonrpc.ts';
import { attachResult } from './methods.ts';
import { warning } from './narration.ts';
import type { Call, CallOptions, Wire } from './peer.ts';
import type { Profile } from './profile.ts';
import { Seat } from './seat.ts';
import { SessionLink } from './session-link.ts';

type Way = 'createSession' | 'joinShared' | 'loadSession' | 'resumeSession';

/** If this fails, the daemon is stopping or the credential is revoked, and the client expires by itself. */
const detach = (call: Call, sessionId: string, as: CallOptions): Promise<void> =>
  call('detach', { sessionId }, as).catch(() => {});

/** The sessions that one connection is in. It is one client in each, however often it attaches. */
export class Links {
  readonly #bySession = new Map<unknown, SessionLink>();
  #asked = 0;
  #sharedAs: CallOptions | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly closing: AbortSignal,
  ) {}

  get all(): SessionLink[] {
    return [...this.#bySession.values()];
  }

  get(sessionId: unknown): SessionLink | undefined {
    return this.#bySession.get(sessionId);
  }

  /** The link to the session of a request that this connection has not been sent, since it reads no stream there. */
  async holding(requestId: unknown, call: Call): Promise<SessionLink | undefined> {
    const { pending } = await call('listPending', {});
    return this.get(pending.find((request) => request.requestId === requestId)?.sessionId);
  }

  resume(): void {
    for (const link of this.all) link.resume();
  }

  async attach(way: Way, input: JsonObject, profile: Profile, call: Call, reply: Reply): Promise<void> {
    const { cwd, mcpServers, sessionId: wanted, _meta } = input;
    const offered = objectAt(_meta).clientId;
    const as = this.get(wanted)?.seat.as ?? { clientId: typeof offered === 'string' ? offered : undefined };
    const attachment = await (way === 'createSession'
      ? call('createSession', { sessionScope: 'thread', cwd, mcpServers })
      : way === 'joinShared'
        ? call('createSession', { sessionScope: 'single', mcpServers }, this.#sharedAs ?? as)
        : call('resumeSession', { sessionId: wanted, cwd, mcpServers }, as));
    const { sessionId, clientId, lastEventId, mcpServersOmitted } = attachment;
    if (way === 'joinShared') this.#sharedAs = { clientId };
    if (this.closing.aborted) return detach(call, sessionId, { clientId });

    const earlier = this.get(sessionId);
    if (earlier) void detach(call, sessionId, earlier.seat.as);
    const link = earlier ?? this.#link(new Seat(this.wire, profile, attachment));
    // On a resume the link keeps its place, since a prompt of this connection may end just past it.
    if (!earlier || way !== 'resumeSession') {
      link.seat.attachment = attachment;
      link.cursor = { after: way === 'resumeSession' ? lastEventId : 0 };
    } else link.seat.attachment = { ...attachment, lastEventId: link.seat.attachment.lastEventId };

    // A client that is given `lastEventId` opens its stream there, and would skip the history.
    const result = { ...attachResult(attachment), lastEventId: way === 'resumeSession' ? lastEventId : undefined };
    const succeed = (): void => {
      reply.succeed(result);
      if (mcpServersOmitted) link.seat.say(warning(mcpServersOmitted));
    };
    const isRead = this.wire.carries(sessionId);
    if (isRead && way === 'loadSession') return link.follow(call, { succeed, fail: reply.fail });
    succeed();
    if (isRead) await link.follow(call);
  }

  async leave(link: SessionLink, call: Call): Promise<void> {
    const { sessionId, as } = link.seat;
    const cancellations = link.asks.retryCancellations(call);
    link.end(new AssentError('session_closed', 'This connection has left the session.'));
    await cancellations;
    await detach(call, sessionId, as);
  }

  #link(seat: Seat): SessionLink {
    const link = new SessionLink(
      seat,
      () => ++this.#asked,
      () => this.#bySession.delete(seat.sessionId),
    );
    this.#bySession.set(seat.sessionId, link);
    return link;
  }
}
