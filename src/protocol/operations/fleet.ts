import * as z from 'zod';
import { nothing, type Operation } from './define.ts';

/** Also a token of NATS subjects, which rules out dots and wildcards. */
export const nodeNameSchema = z
  .string()
  .regex(/^[a-z0-9][a-z0-9_-]{0,62}$/, 'a node’s name is 1 to 63 lower-case letters, digits, - and _');

export const nodeSchema = z.object({
  name: z.string(),
  up: z.boolean(),
  workspace: z.string(),
  agent: z.string(),
  lastSeenAt: z.string(),
});
export type NodeSummary = z.infer<typeof nodeSchema>;

export const fleetOperations = {
  listNodes: {
    summary: 'The nodes of a fleet. Empty unless a hub is asked.',
    route: 'GET /nodes',
    role: 'viewer',
    input: nothing,
    output: z.object({ nodes: z.array(nodeSchema) }),
  },
} as const satisfies Record<string, Operation>;
