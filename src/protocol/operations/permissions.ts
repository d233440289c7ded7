import * as z from 'zod';
import { MAX_COMMENT_LENGTH } from '../limits.ts';
import { answerSchema, grantSchema, outcomeSchema, pendingRequestSchema, questionSchema } from '../permissions.ts';
import { id, inSession, nothing, type Operation } from './define.ts';

export const permissionOperations = {
  vote: {
    summary: 'Vote on a request, or cancel it. Choosing an option takes an approver, unless the request is a question.',
    route: 'POST /permission/:requestId',
    aliases: ['POST /session/:sessionId/permission/:requestId'],
    role: 'requester',
    input: z.object({
      sessionId: id.optional(),
      requestId: id,
      outcome: outcomeSchema,
      comment: z.string().max(MAX_COMMENT_LENGTH).optional(),
      grant: z.boolean().optional().describe('Ask to allow exactly this again in this session.'),
      answers: z.record(z.string(), z.string()).optional().describe('For a request that is a question.'),
    }),
    output: z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('resolved'), resolvedOptionId: z.string() }),
      z.object({ kind: z.literal('recorded'), votesNeeded: z.number() }),
    ]),
  },
  answerQuestion: {
    summary: 'Answer a question from the agent. The first answer wins.',
    route: 'POST /session/:sessionId/question/:questionId',
    role: 'requester',
    input: answerSchema.extend({ ...inSession.shape, questionId: id }),
    output: nothing,
  },
  listPending: {
    summary: 'The requests and questions that are waiting, over all sessions.',
    route: 'GET /permissions',
    role: 'viewer',
    input: nothing,
    output: z.object({ pending: z.array(pendingRequestSchema), questions: z.array(questionSchema) }),
  },
  followPending: {
    summary: 'A `pending_snapshot`, then each event that changes it. A reader that falls behind gets a new snapshot.',
    route: 'GET /permissions/events',
    role: 'viewer',
    input: nothing,
    output: 'events',
  },
  listGrants: {
    summary: 'The grants in force.',
    route: 'GET /grants',
    role: 'viewer',
    input: z.object({ sessionId: id.optional() }),
    output: z.object({ grants: z.array(grantSchema) }),
  },
  revokeGrant: {
    summary: 'Revoke a grant, so that the request is put to people again.',
    route: 'DELETE /grants/:grantId',
    role: 'approver',
    input: z.object({ grantId: id }),
  },
} as const satisfies Record<string, Operation>;
