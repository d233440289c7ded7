import type { DaemonEvent } from '../protocol/events.ts';
import type { EventBatch } from '../sessions/events/batch.ts';
import { type Outgoing, oncePerObject } from './peer.ts';

const DATA_KEY = ',"data":';
const PROMPT_MARK = 'user_message_chunk';

export interface Piece {
  messages: Outgoing[];
  /** Absent on a run of updates that every client gets alike, which is never parsed. */
  event?: DaemonEvent;
}

function notificationFor({ type, data, promptId, originatorClientId, person }: DaemonEvent): string {
  const params = { kind: type, data, promptId, originatorClientId, person };
  return JSON.stringify({ jsonrpc: '2.0', method: '_qwen/notify', params });
}

function updateFor(envelope: string): string {
  const data = envelope.slice(envelope.indexOf(DATA_KEY) + DATA_KEY.length, -1);
  return `{"jsonrpc":"2.0","method":"session/update","params":${data}}`;
}

/** A batch as ACP notifications. */
export const translate = oncePerObject((batch: EventBatch): Piece[] => {
  const pieces: Piece[] = [];
  const mayHoldPrompts = batch.bytes.includes(PROMPT_MARK);
  for (const { id: eventId, type, json } of batch.frames()) {
    const isUpdate = type === 'session_update';
    if (isUpdate && !(mayHoldPrompts && json.includes(PROMPT_MARK))) {
      const message = { json: updateFor(json), eventId };
      const run = pieces.at(-1);
      if (run && !run.event) run.messages.push(message);
      else pieces.push({ messages: [message] });
    } else {
      const event: DaemonEvent = JSON.parse(json);
      pieces.push({ event, messages: [{ json: isUpdate ? updateFor(json) : notificationFor(event), eventId }] });
    }
  }
  return pieces;
});
