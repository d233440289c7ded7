import * as z from 'zod';
import { AUDIT_OUTCOMES, AUDIT_TYPES, auditEntrySchema } from '../audit.ts';
import { opaque } from '../permissions.ts';
import { PERMISSION_POLICIES } from '../policies.ts';
import { count, id, nothing, type Operation, pageSize } from './define.ts';

const policy = z.enum(PERMISSION_POLICIES);
const time = z.union([z.iso.datetime({ offset: true }), z.iso.date()], 'expected a date such as 2030-01-31T09:00:00Z');

export const auditFilterSchema = z.object({
  person: id.optional().describe('What they did, the decisions that they voted in, and their invitations.'),
  sessionId: id.optional().describe('A whole id, or its first 8 characters.'),
  requestId: id.optional(),
  type: z.enum(AUDIT_TYPES).optional(),
  outcome: z.enum(AUDIT_OUTCOMES).optional(),
  since: time.optional(),
  until: time.optional().describe('Entries at exactly this time are left out.'),
  node: id.optional().describe('In a fleet, the node whose trail to read. A single daemon ignores it.'),
});
export type AuditFilter = z.infer<typeof auditFilterSchema>;

export const daemonOperations = {
  capabilities: {
    summary: 'What this daemon supports, and the policy in force.',
    route: 'GET /capabilities',
    role: 'viewer',
    input: nothing,
    output: z.looseObject({
      v: z.literal(1),
      version: z.string(),
      features: z.array(z.string()),
      transports: z.array(z.string()),
      workspaceCwd: z.string(),
      agent: z.object({ name: z.string(), promptCapabilities: opaque().optional() }),
      policy: z.object({ permission: policy, modes: z.array(policy), guarded: z.boolean() }),
      limits: z.record(z.string(), z.number()),
    }),
  },
  deepHealth: {
    summary: 'Counters, and whether the store and the agent work. Also served as /health?deep=1.',
    route: 'GET /health/deep',
    role: 'viewer',
    input: nothing,
    output: z.object({
      status: z.enum(['ok', 'degraded']),
      storeError: z.string().optional(),
      channelAlive: z.boolean(),
      sessions: z.number(),
      connectedClients: z.number(),
      streams: z.number(),
      activePrompts: z.number(),
      pendingPermissions: z.number(),
      oldestPendingMs: z.number().describe('How long the oldest request has been waiting, or 0.'),
      storeBytes: z.number(),
      totals: z
        .object({
          allowed: z.number(),
          rejected: z.number(),
          cancelled: z.number(),
          votes: z.number(),
          refusals: z.number(),
          unasked: z.number(),
          agentStarts: z.number(),
          agentCrashes: z.number(),
        })
        .describe('Since the daemon started. The first three count decisions.'),
    }),
  },
  reloadSettings: {
    summary: 'Read the settings file again. Open requests keep their terms; invalid settings change nothing.',
    route: 'POST /settings/reload',
    role: 'owner',
    input: nothing,
    output: z.object({ policy: opaque(), warnings: z.array(z.string()) }),
  },
  listAudit: {
    summary: 'A page of the audit trail.',
    route: 'GET /audit',
    role: 'approver',
    input: auditFilterSchema.extend({
      order: z.enum(['asc', 'desc']).default('asc'),
      cursor: count.optional().describe('The `nextCursor` of the page before.'),
      limit: pageSize.default(200),
      subjects: z.union([z.boolean(), z.stringbool()]).optional().describe('Also return `subjects`.'),
    }),
    output: z.object({
      entries: z.array(auditEntrySchema),
      subjects: z
        .record(z.string(), z.string())
        .optional()
        .describe('By request id, the command or title of each request that the entries refer to.'),
      nextCursor: z.number().optional(),
      head: z.object({ seq: z.number(), hash: z.string() }).describe('The newest entry of the whole trail.'),
    }),
  },
} as const satisfies Record<string, Operation>;
