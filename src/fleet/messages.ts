// What hubs and nodes say to each other. A hub checks all that comes from a node, which runs an agent and is trusted least.

import * as z from 'zod';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import type { DaemonEvent } from '../protocol/events.ts';
import type { OperationName } from '../protocol/operations/index.ts';
import { summarySchema } from '../protocol/operations/sessions.ts';
import { opaque, pendingRequestSchema, questionSchema } from '../protocol/permissions.ts';
import type { Roster } from '../sessions/roster.ts';

export const BEAT_MS = 1000;
/** A node that has been silent this long is down. */
export const NODE_SILENCE_MS = 6000;
/** A hub repeats each open call, and a node takes a longer pause than this for a hang-up. */
export const CALL_SILENCE_MS = 15_000;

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

/** One session in the directory, with what is waiting in it. */
export const entrySchema = z.object({
  instance: z.string(),
  summary: summarySchema,
  /** Left out if it would not fit in a message: a hub then asks the node for the whole entry. */
  waiting: z
    .object({
      pending: z.array(pendingRequestSchema),
      questions: z.array(questionSchema),
      /** The latest events that ended a request or a question. */
      endings: z.array(opaque<DaemonEvent>().refine(({ data }) => isObject(data))),
    })
    .optional(),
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
