import * as z from 'zod';
import type { JsonObject } from './acp.ts';

export const AUDIT_TYPES = [
  'request',
  'vote',
  'vote_withdrawn',
  'refusal',
  'decision',
  'unasked',
  'answer',
  'grant_made',
  'grant_revoked',
  'shell',
  'shell_result',
  'mode_changed',
  'invited',
  'paired',
  'revoked',
  'policy',
] as const;

export const AUDIT_OUTCOMES = ['allowed', 'rejected', 'cancelled', 'refused', 'unasked'] as const;

/** Who did something, as the audit trail names them. */
export interface Actor {
  person?: string | undefined;
  /** The public client id. */
  client?: string | undefined;
  device?: string | undefined;
  address?: string | undefined;
}

/** An entry before it has a place in the chain. */
export interface AuditRecord extends Actor, JsonObject {
  type: (typeof AUDIT_TYPES)[number];
  sessionId?: string | undefined;
  requestId?: string | undefined;
  outcome?: (typeof AUDIT_OUTCOMES)[number] | undefined;
}

export const auditEntrySchema = z.looseObject({
  seq: z.number(),
  at: z.string(),
  type: z.enum(AUDIT_TYPES),
  sessionId: z.string().optional(),
  requestId: z.string().optional(),
  outcome: z.enum(AUDIT_OUTCOMES).optional(),
  person: z.string().optional(),
  client: z.string().optional(),
  device: z.string().optional(),
  address: z.string().optional(),
  hash: z.string(),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

/** The trail is shown with this much of each session id, and can be filtered by it. */
export const shortSessionId = (sessionId: string): string => sessionId.slice(0, 8);

const FILTER_KEYS = ['person', 'sessionId', 'requestId', 'type', 'outcome', 'since', 'until'];

/** Whether a query leaves entries out. `node` does not: it chooses the trail. */
export const isFiltered = (query: JsonObject): boolean => FILTER_KEYS.some((key) => query[key] !== undefined);
