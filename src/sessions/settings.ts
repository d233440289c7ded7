import * as z from 'zod';
import { policySchema } from '../permissions/policy-config.ts';
import { MAX_TIMEOUT_MS } from '../protocol/limits.ts';
import { section } from '../protocol/settings.ts';

const MINUTE = 60_000;
const names = z.array(z.string().min(1));
const duration = z.int().min(1).max(MAX_TIMEOUT_MS);

/** The sections of the settings that sessions go by. */
export const sessionSections = {
  policy: policySchema.prefault({}),
  agent: section({
    allowedModes: names
      .min(1)
      .optional()
      .describe('The modes that a guarded daemon allows. The default is the agent’s asking and planning modes.'),
    allowedCommands: names
      .default(['compact', 'init', 'review'])
      .describe('The slash commands that a guarded daemon passes on.'),
    allowedConfigOptions: names
      .default([])
      .describe('Config options that a guarded daemon lets approvers set, besides mode, model and thought level.'),
    allowProjectCommands: z
      .boolean()
      .default(false)
      .describe(
        'Whether a guarded daemon lets the agent start the MCP servers, hooks and helper commands that the project’s files name.',
      ),
    callTimeoutMs: duration.default(30_000).describe('How long the agent may take over anything but a prompt.'),
    cancelGraceMs: duration.default(5000).describe('How long the agent may ignore a cancel before it is replaced.'),
    quietAfterMs: duration.default(5 * MINUTE).describe('How long a turn may be silent before clients are told.'),
  }).prefault({}),
  sessions: section({
    max: z.int().min(0).default(256).describe('Sessions open in the agent at once. 0 sets no limit.'),
    maxPendingPrompts: z.int().min(1).default(5).describe('Prompts running or queued in one session.'),
    idleTimeoutMs: z
      .int()
      .min(0)
      .default(30 * MINUTE)
      .describe('How long until a silent client is detached and an unused session put to rest. 0 is never.'),
  }).prefault({}),
  retention: section({
    days: z.number().positive().default(30).describe('How long events are kept. The audit trail is kept for ever.'),
    gigabytes: z.number().positive().default(10).describe('Past this size, the oldest events are deleted.'),
  }).prefault({}),
};

export type SessionSettings = z.output<z.ZodObject<typeof sessionSections>> & {
  notifications: { pushOrigins: readonly string[] };
};
