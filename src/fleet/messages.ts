// What hubs and nodes say to each other. A hub checks all that comes from a node, which runs an agent and is trusted least.

import * as z from 'zod';
import type { Ending } from '../notify/notice.ts';
import type { JsonObject } from '../protocol/acp.ts';
import { id } from '../protocol/operations/define.ts';
import type { OperationName } from '../protocol/operations/index.ts';
import { summarySchema } from '../protocol/operations/sessions.ts';
import {
  answerSchema,
  castVoteSchema,
  outcomeSchema,
  pendingRequestSchema,
  questionSchema,
} from '../protocol/permissions.ts';
import type { Roster } from '../sessions/roster.ts';

export const BEAT_MS = 1000;
/** A node that has been silent this long is down. */
export const NODE_SILENCE_MS = 6000;
/** A hub repeats each open call, and a node takes a longer pause than this for a hang-up. */
export const CALL_SILENCE_MS = 15_000;

export const MAX_ENDINGS = 4;

export const beatSchema = z.object({
  /** New with each start, so that a call meant for one run never reaches the next. */
  instance: z.uuid(),
  workspace: z.string().max(4096),
  agent: z.string().max(256),
  rosterRevision: z.number(),
  leaving: z.boolean().optional(),
  at: z.iso.datetime(),
});
export type Beat = z.infer<typeof beatSchema>;

const text = z.string().optional();
const endingOf = (type: Ending['type'], data: z.ZodRawShape) =>
  z.object({
    v: z.literal(1),
    type: z.literal(type),
    promptId: text,
    originatorClientId: text,
    person: text,
    _meta: z.object({ serverTimestamp: z.number() }),
    data: z.object({ sessionId: id, ...data }),
  });

const endingSchema = z.discriminatedUnion('type', [
  endingOf('question_resolved', { questionId: id, action: answerSchema.shape.action, answeredBy: text }),
  endingOf('permission_resolved', {
    requestId: id,
    outcome: outcomeSchema,
    effect: z.string(),
    votes: z.array(castVoteSchema),
    voterClientId: text,
    decidedBy: text,
    reason: text,
    rule: text,
    message: text,
  }),
]) as unknown as z.ZodType<Ending>;

const waitingSchema = z.object({
  pending: z.array(pendingRequestSchema.extend({ requestId: id })),
  questions: z.array(questionSchema.extend({ questionId: id })),
  /** The latest events that ended a request or a question. */
  endings: z.array(endingSchema).max(MAX_ENDINGS),
});
export type Waiting = z.infer<typeof waitingSchema>;

export const idOf = (item: { requestId?: string; questionId?: string }): string =>
  item.requestId ?? item.questionId ?? '';

/** One session in the directory, with what is waiting in it. */
export const entrySchema = z.object({
  instance: z.string(),
  summary: summarySchema.extend({ createdAt: z.iso.datetime() }),
  /** Left out if it would not fit in a message: a hub then asks the node for the whole entry. */
  waiting: waitingSchema.optional(),
});
export type Entry = z.infer<typeof entrySchema>;

/** Who is calling, as the hub vouches for it. It holds no credential. */
export interface Vouched {
  deviceId: string;
  address: string;
  clientId: string | undefined;
  idempotencyKey: string | undefined;
}

/** The calls that a hub signs. */
export type Order =
  | { kind: 'operation'; name: OperationName; caller: Vouched; input: unknown }
  | { kind: 'roster'; revision: number; roster: Roster; publicKey: string }
  | { kind: 'entry'; sessionId: string };

/** These need no signature: a stream's id is known only to the hub whose signed call opened it. */
export type StreamMessage =
  { kind: 'pull'; streamId: string; count: number } | { kind: 'keep' | 'close'; streamId: string };

export interface OpenedStream extends JsonObject {
  streamId: string;
  epoch: string;
  lastEventId: number | undefined;
}

/** A reply's first line. After `frames` come server-sent event frames; after the others, JSON. */
export type ReplyKind = 'result' | 'error' | 'frames' | 'last-frames';
