import * as z from 'zod';
import type { DaemonEvent } from '../events.ts';
import { opaque } from '../permissions.ts';
import { count, id, inSession, nothing, type Operation, pageSize } from './define.ts';
import { nodeNameSchema } from './fleet.ts';

const choiceSchema = z.object({ id: z.string(), name: z.string() });
export type Choice = z.infer<typeof choiceSchema>;

const agentStateSchema = z
  .object({ modes: opaque().optional(), models: opaque().optional(), configOptions: z.array(opaque()).optional() })
  .describe('Modes, models and config options in the form that ACP gives them.');
export type AgentState = z.infer<typeof agentStateSchema>;

const attachmentSchema = z.object({
  sessionId: z.string(),
  workspaceCwd: z.string(),
  attached: z.boolean().describe('False if this call started or reopened the session.'),
  clientId: z.string().describe('Holds a secret. Send it as X-Qwen-Client-Id.'),
  publicClientId: z.string().describe('What events, lists and the audit trail call this client.'),
  createdAt: z.string(),
  hasActivePrompt: z.boolean(),
  state: agentStateSchema,
  lastEventId: z.number(),
  eventEpoch: z.string(),
  mcpServersOmitted: z.string().optional().describe('Why the MCP servers were not passed to the agent.'),
});
export type Attachment = z.infer<typeof attachmentSchema>;

export const summarySchema = z.object({
  node: z.string().optional().describe('Set by a hub.'),
  sessionId: z.string(),
  workspaceCwd: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
  createdBy: z.string(),
  displayName: z.string().optional(),
  shared: z.boolean(),
  closed: z.boolean(),
  clientCount: z.number(),
  hasActivePrompt: z.boolean(),
  isWaitingForPermission: z.boolean(),
  pendingInteractions: z.array(opaque()),
});
export type SessionSummary = z.infer<typeof summarySchema>;

const events = z.array(opaque<DaemonEvent>());
const opening = z.object({ cwd: z.string().max(4096).optional(), mcpServers: z.array(opaque()).max(100).optional() });
const contentBlock = z
  .looseObject({ type: z.string().min(1), text: z.string().optional() })
  .refine((block) => block.type !== 'text' || block.text !== undefined, 'a text block needs a `text`');

export const sessionOperations = {
  createSession: {
    summary: 'Attach to the shared session, or start a thread (which takes a requester).',
    route: 'POST /session',
    role: 'viewer',
    input: opening.extend({
      sessionScope: z.enum(['single', 'thread']).default('single'),
      node: nodeNameSchema.optional().describe('For a hub: where to run it. The default goes by `cwd`, then by name.'),
    }),
    output: attachmentSchema,
  },
  resumeSession: {
    summary: 'Attach to a session. Reopening a closed one takes a requester.',
    route: 'POST /session/:sessionId/resume',
    role: 'viewer',
    input: opening.extend(inSession.shape),
    output: attachmentSchema,
  },
  loadSession: {
    summary: 'Resume, and get the latest events too.',
    route: 'POST /session/:sessionId/load',
    role: 'viewer',
    input: opening.extend(inSession.shape),
    output: attachmentSchema.extend({
      compactedReplay: events.describe('Events of finished turns.'),
      liveJournal: events.describe('Events since the last finished turn.'),
      historyHasMore: z.boolean(),
    }),
  },
  listSessions: {
    summary: 'Sessions, newest first, closed ones included.',
    route: 'GET /sessions',
    aliases: ['GET /workspace/:cwd/sessions'],
    role: 'viewer',
    input: z.object({ cwd: z.string().optional(), size: pageSize.default(300), cursor: count.optional() }),
    output: z.object({ sessions: z.array(summarySchema), nextCursor: z.string().optional() }),
  },
  sessionStatus: {
    summary: 'One session, with who is attached and what can be chosen.',
    route: 'GET /session/:sessionId/status',
    role: 'viewer',
    input: inSession,
    output: summarySchema.extend({
      clients: z.array(z.object({ publicClientId: z.string(), person: z.string(), connected: z.boolean() })),
      mode: z.string().optional(),
      modes: z.array(choiceSchema).describe('Only those that the daemon lets clients choose.'),
      model: z.string().optional(),
      models: z.array(choiceSchema),
      state: agentStateSchema,
      lastEventId: z.number(),
    }),
  },
  sessionHistory: {
    summary: 'The latest events before an id, oldest first.',
    route: 'GET /session/:sessionId/history',
    role: 'viewer',
    input: inSession.extend({ before: count.optional(), limit: count.min(1).default(2000) }),
    output: z.object({ events, hasMore: z.boolean(), lastEventId: z.number(), eventEpoch: z.string() }),
  },
  followSession: {
    summary: 'The events after a cursor, then live ones. With no cursor: what is pending, then live ones.',
    route: 'GET /session/:sessionId/events',
    role: 'viewer',
    input: inSession.extend({
      after: z.union([z.number(), z.string()]).optional().describe('The cursor, also read from Last-Event-ID.'),
      epoch: z.string().optional().describe('Also read from X-Qwen-Event-Epoch.'),
      snapshot: z.string().optional().describe('`1` puts a `session_snapshot` first.'),
      maxQueued: count.min(16).max(2048).optional().describe('Has no effect, since a reader holds no queue.'),
    }),
    output: 'events',
  },
  heartbeat: {
    summary: 'Keep a client that has no stream attached.',
    route: 'POST /session/:sessionId/heartbeat',
    role: 'viewer',
    input: inSession,
    output: z.object({
      sessionId: z.string(),
      clientId: z.string().optional(),
      publicClientId: z.string().optional(),
      lastSeenAt: z.number(),
    }),
  },
  detach: {
    summary: 'Undo one attach. The session and its requests stay as they are.',
    route: 'POST /session/:sessionId/detach',
    role: 'viewer',
    input: inSession,
  },
  closeSession: {
    summary:
      'End a session for everyone, keeping its history. Closing the shared one, or another’s, takes an approver.',
    route: 'DELETE /session/:sessionId',
    role: 'requester',
    input: inSession,
  },
  prompt: {
    summary: 'Queue a prompt. Its turn ends with `turn_complete` or `turn_error`.',
    route: 'POST /session/:sessionId/prompt',
    role: 'requester',
    input: inSession.extend({ prompt: z.array(contentBlock).min(1).max(1000) }),
    output: z.object({ promptId: z.string(), lastEventId: z.number(), eventEpoch: z.string() }),
    status: 202,
    idempotent: true,
  },
  cancelTurn: {
    summary: 'Cancel the running turn and its requests. Queued prompts go on.',
    route: 'POST /session/:sessionId/cancel',
    role: 'requester',
    input: inSession,
  },
  setModel: {
    summary: 'Switch the model.',
    route: 'POST /session/:sessionId/model',
    role: 'requester',
    input: inSession.extend({ modelId: id }),
    output: nothing,
  },
  setMode: {
    summary: 'Switch the agent’s mode.',
    route: 'POST /session/:sessionId/approval-mode',
    role: 'approver',
    input: inSession.extend({ mode: id }),
    output: z.object({
      sessionId: z.string(),
      mode: z.string(),
      previous: z.string().optional(),
      persisted: z.literal(false),
    }),
  },
  setConfigOption: {
    summary: 'Set one of the agent’s config options. Any but the model and its thought level takes an approver.',
    route: 'POST /session/:sessionId/config-option',
    role: 'requester',
    input: inSession.extend({ configId: id, value: z.union([id, z.boolean()]) }),
    output: z.object({ configOptions: z.array(opaque()) }),
  },
  runShell: {
    summary: 'Run a command in the session’s folder, without the agent or a vote. Off by default.',
    route: 'POST /session/:sessionId/shell',
    role: 'owner',
    input: inSession.extend({
      command: z
        .string()
        .regex(/\S/, 'must not be blank')
        .regex(/^[^\0]*$/, 'holds a NUL'),
    }),
    output: z.object({
      exitCode: z.number().nullable(),
      output: z.string(),
      aborted: z.boolean(),
      truncated: z.boolean(),
    }),
    idempotent: true,
  },
} as const satisfies Record<string, Operation>;
