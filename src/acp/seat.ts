import type { JsonObject, SessionUpdate } from '../protocol/acp.ts';
import type { Attachment } from '../protocol/operations/sessions.ts';
import { encode } from './jsonrpc.ts';
import { type Remark, updateSaying } from './narration.ts';
import type { CallOptions, Outgoing, Wire } from './peer.ts';
import type { Profile } from './profile.ts';

/** A connection's place in one session: who it is there, and the way to speak to it. */
export class Seat {
  /** Whether the wire took the last message without filling up. */
  hasRoom = true;

  constructor(
    private readonly wire: Wire,
    private readonly profile: Profile,
    public attachment: Attachment,
  ) {}

  get sessionId(): string {
    return this.attachment.sessionId;
  }

  get me(): Profile {
    return { ...this.profile, publicClientId: this.attachment.publicClientId };
  }

  get as(): CallOptions {
    return { clientId: this.attachment.clientId };
  }

  forward(messages: readonly Outgoing[]): void {
    this.hasRoom = this.wire.send(messages, this.sessionId);
  }

  send(message: JsonObject, eventId?: number): void {
    this.forward([{ json: encode(message), eventId }]);
  }

  update(update: SessionUpdate): void {
    this.send({ method: 'session/update', params: { sessionId: this.sessionId, update } });
  }

  say(remark: Remark | undefined): void {
    if (remark && !this.profile.readsEvents) this.update(updateSaying(remark, this.profile));
  }
}
