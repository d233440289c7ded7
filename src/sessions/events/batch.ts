import type { DaemonEvent, EventBody, EventType, Origin } from '../../protocol/events.ts';

const FRAME_END = '\n\n';
const DATA_LINE = '\ndata: ';
/** V8 maps fresh memory for each string past 128 KiB, which takes longer than decoding it. */
const DECODED_AT_ONCE = 32 * 1024;

export function envelopeOf(id: number | undefined, { type, data }: EventBody, origin: Origin): DaemonEvent {
  const { promptId, originatorClientId, person } = origin;
  const _meta = { serverTimestamp: Date.now() };
  return { id, v: 1, type, promptId, originatorClientId, person, _meta, data } as DaemonEvent;
}

/**
 * Writes the envelopes of stored events. A stream of text repeats all but the id and the data, so that part is encoded
 * only when it changes. `data` comes last, so that a transport can cut it out without parsing.
 */
export class EnvelopeEncoder {
  #last: { type: EventType; origin: Origin; at: number; middle: string } | undefined;

  encode(id: number, type: EventType, origin: Origin, dataJson: string): string {
    const at = Date.now();
    let last = this.#last;
    if (last?.type !== type || last.origin !== origin || last.at !== at) {
      const fields = JSON.stringify(envelopeOf(undefined, { type } as EventBody, origin));
      last = { type, origin, at, middle: `,${fields.slice(1, -1)},"data":` };
      this.#last = last;
    }
    return `{"id":${id}${last.middle}${dataJson}}`;
  }
}

export const frameOf = (id: number | undefined, type: EventType, json: string): string =>
  `${id === undefined ? '' : `id: ${id}\n`}event: ${type}${DATA_LINE}${json}${FRAME_END}`;

export interface Frame {
  id: number | undefined;
  type: EventType;
  /** The whole envelope. */
  json: string;
}

function parseFrame(text: string): Frame {
  const typeAt = text.indexOf('event: ');
  const dataAt = text.indexOf(DATA_LINE, typeAt);
  return {
    id: typeAt === 0 ? undefined : Number(text.slice('id: '.length, typeAt)),
    type: text.slice(typeAt + 'event: '.length, dataAt) as EventType,
    json: text.slice(dataAt + DATA_LINE.length),
  };
}

/** Events as server-sent event frames: the one encoding that is stored, and shared by all readers. */
export class EventBatch {
  /** Each holds whole frames. A socket takes them as they are, which spares a long replay a copy. */
  readonly parts: readonly Buffer[];
  #bytes: Buffer | undefined;

  constructor(frames: Buffer | Buffer[]) {
    this.parts = Array.isArray(frames) ? frames : [frames];
    if (this.parts.length === 1) this.#bytes = this.parts[0];
  }

  get bytes(): Buffer {
    this.#bytes ??= Buffer.concat(this.parts);
    return this.#bytes;
  }

  /** For events that are sent but not stored, and so have no id. */
  static unstored(events: readonly (EventBody & Origin)[]): EventBatch {
    const encode = (event: EventBody & Origin): string =>
      frameOf(undefined, event.type, JSON.stringify(envelopeOf(undefined, event, event)));
    return new EventBatch(Buffer.from(events.map(encode).join('')));
  }

  /** The frames from the one with this id on. JSON holds no raw line feed, so only a frame's start can match. */
  from(id: number): EventBatch {
    return new EventBatch(this.bytes.subarray(this.bytes.indexOf(`\nid: ${id}\n`) + 1));
  }

  frames(): Frame[] {
    const { bytes } = this;
    const frames: Frame[] = [];
    for (let start = 0; start < bytes.length; ) {
      const found = bytes.indexOf(FRAME_END, start + DECODED_AT_ONCE);
      const end = found < 0 ? bytes.length - FRAME_END.length : found;
      for (const text of bytes.toString('utf8', start, end).split(FRAME_END)) frames.push(parseFrame(text));
      start = end + FRAME_END.length;
    }
    return frames;
  }

  events(): DaemonEvent[] {
    return this.frames().map(({ json }) => JSON.parse(json));
  }
}
