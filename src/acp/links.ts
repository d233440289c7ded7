import type { JsonObject } from '../protocol/acp.ts';
import type { Attachment } from '../protocol/operations/sessions.ts';
import type { Reply } from './jsonrpc.ts';
import { attachResult } from './methods.ts';
import { warning } from './narration.ts';
import { type Call, type CallOptions, detach, type Wire } from './peer.ts';
import type { Profile } from './profile.ts';
import { Seat } from './seat.ts';
import { SessionLink } from './session-link.ts';

type Way = 'createSession' | 'joinShared' | 'loadSession' | 'resumeSession';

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

  /** The session in which a request waits. This connection knows it only if it has been sent the request. */
  async homeOf(requestId: unknown, call: Call): Promise<string | undefined> {
    const holder = this.all.find(({ asks }) => asks.inbox.requests.has(requestId as string));
    if (holder) return holder.seat.sessionId;
    const { pending } = await call('listPending', {});
    return pending.find((request) => request.requestId === requestId)?.sessionId;
  }

  resume(): void {
    for (const link of this.all) link.resume();
  }

  async attach(way: Way, input: JsonObject, profile: Profile, call: Call, reply: Reply): Promise<void> {
    const attachment = await this.#enter(way, input, call);
    const { sessionId, clientId, lastEventId, mcpServersOmitted } = attachment;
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

  async #enter(way: Way, { cwd, mcpServers, sessionId }: JsonObject, call: Call): Promise<Attachment> {
    if (way === 'createSession') return call('createSession', { sessionScope: 'thread', cwd, mcpServers });
    if (way !== 'joinShared')
      return call('resumeSession', { sessionId, cwd, mcpServers }, this.get(sessionId)?.seat.as);
    const attachment = await call('createSession', { sessionScope: 'single', mcpServers }, this.#sharedAs);
    this.#sharedAs = { clientId: attachment.clientId };
    return attachment;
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
