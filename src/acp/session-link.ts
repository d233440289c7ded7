import { AssentError } from '../protocol/errors.ts';
import type { DaemonEvent } from '../protocol/events.ts';
import type { EventBatch } from '../sessions/events/batch.ts';
import type { Subscription } from '../sessions/interface.ts';
import { Asks } from './asks.ts';
import type { Reply } from './jsonrpc.ts';
import { remarkOn } from './narration.ts';
import { type Call, detach, type Outgoing } from './peer.ts';
import type { Seat } from './seat.ts';
import { translate } from './translate.ts';
import { Turns } from './turns.ts';

export interface Cursor {
  after: number | string;
  epoch?: string | undefined;
}

/** One spell of reading the session's feed. */
interface Reading {
  call: Call;
  /** Until the feed has caught up, a request in it may be settled already, so nothing is asked. */
  replaying: boolean;
  subscription?: Subscription;
}

/** Carries one session's events to one connection. It holds a cursor, and never a queue. */
export class SessionLink {
  readonly asks: Asks;
  readonly turns: Turns;
  cursor: Cursor = { after: 0 };
  #reading: Reading | undefined;
  #awaitingReplay: Reply[] = [];

  constructor(
    readonly seat: Seat,
    nextNumber: () => number,
    private readonly onEnd: () => void,
  ) {
    this.asks = new Asks(seat, nextNumber);
    this.turns = new Turns(seat);
  }

  /** Reads on from the cursor, in place of any earlier reading. `caughtUp` is answered right after the replay. */
  async follow(call: Call, caughtUp?: Reply): Promise<void> {
    const { sessionId, as } = this.seat;
    this.pause();
    const reading: Reading = { call, replaying: true };
    this.#reading = reading;
    if (caughtUp) this.#awaitingReplay.push(caughtUp);
    try {
      // The snapshot covers what was asked before the cursor, and the replay brings it up to date.
      const { pending, questions } = await call('listPending', {});
      const feed = await call('followSession', { sessionId, ...this.cursor }, as);
      if (this.#reading !== reading) return;
      const isHere = (waiting: { sessionId: string }): boolean => waiting.sessionId === sessionId;
      const data = { pending: pending.filter(isHere), questions: questions.filter(isHere) };
      this.asks.inbox.apply({ type: 'pending_snapshot', data });
      reading.subscription = feed.open({
        write: (batch) => this.#deliver(batch, reading),
        end: () =>
          void this.leave(call, new AssentError('session_closed', 'The session’s events have ended. Load it again.')),
      });
    } catch (error) {
      if (this.#reading === reading) await this.leave(call, error);
    }
  }

  pause(): void {
    this.#reading?.subscription?.close();
    this.#reading = undefined;
  }

  resume(): void {
    this.#reading?.subscription?.resume();
  }

  /** Withdraws what is open at the client, fails what it is waiting for, and takes it out of later electorates. */
  async leave(
    call: Call,
    cause: unknown = new AssentError('session_closed', 'This connection has left the session.'),
  ): Promise<void> {
    this.pause();
    const answersDelivered = this.asks.close(call);
    this.turns.failAll(cause);
    for (const reply of this.#awaitingReplay.splice(0)) reply.fail(cause);
    this.onEnd();
    await answersDelivered;
    await detach(call, this.seat.sessionId, this.seat.as);
  }

  #deliver(batch: EventBatch, reading: Reading): boolean {
    this.seat.hasRoom = true;
    for (const { event, messages } of translate(batch)) {
      if (event) this.#handle(event, messages, reading);
      else this.seat.forward(messages);
      const after = messages.at(-1)?.eventId;
      if (after !== undefined) this.cursor = { after };
    }
    return this.seat.hasRoom;
  }

  #handle(event: DaemonEvent, messages: Outgoing[], reading: Reading): void {
    const { seat, asks } = this;
    const { me } = seat;
    const isHistory = event.id !== undefined && event.id <= seat.attachment.lastEventId;
    switch (event.type) {
      case 'session_update': {
        const isOwnPrompt =
          event.data.update.sessionUpdate === 'user_message_chunk' && event.originatorClientId === me.publicClientId;
        if (isHistory || !isOwnPrompt || me.readsEvents) seat.forward(messages);
        return;
      }
      case 'replay_complete':
        if (me.readsEvents) seat.forward(messages);
        for (const reply of this.#awaitingReplay.splice(0)) reply.succeed(undefined);
        asks.sync({ again: reading.replaying });
        reading.replaying = false;
        return;
      case 'permission_request':
      case 'question_asked':
        asks.inbox.apply(event);
        if (!reading.replaying) asks.sync({ eventId: event.id });
        return;
      case 'turn_complete':
      case 'turn_error':
        this.turns.end(event.data);
        break;
      case 'approval_mode_changed':
      case 'model_switched':
        this.#announceControls(event, reading.call);
        break;
    }
    const { requests } = asks.inbox;
    const requestId = 'requestId' in event.data ? String(event.data.requestId) : '';
    const before = requests.get(requestId);
    if (asks.inbox.apply(event) && !reading.replaying) asks.sync();
    seat.forward(messages);
    if (!isHistory) seat.say(remarkOn(event, requests.get(requestId) ?? before, me));
  }

  /** Editors show the mode and the model from whichever form the agent lists them in, so both forms are updated. */
  #announceControls({ type, data }: DaemonEvent, call: Call): void {
    const { seat } = this;
    if (type === 'approval_mode_changed')
      seat.update({ sessionUpdate: 'current_mode_update', currentModeId: data.next });
    if (!seat.attachment.state.configOptions) return;
    call('sessionStatus', { sessionId: seat.sessionId }).then(
      ({ state }) => seat.update({ sessionUpdate: 'config_option_update', configOptions: state.configOptions ?? [] }),
      // The session is gone, which its feed reports.
      () => {},
    );
  }
}
