import * as z from 'zod';
import type { JsonObject, ToolCall } from './acp.ts';
import { PERMISSION_POLICIES } from './policies.ts';

/** An object that is passed on as it came. */
export const opaque = <T extends object = JsonObject>(): z.ZodType<T, T> =>
  z.record(z.string(), z.unknown()) as unknown as z.ZodType<T, T>;

export const optionSchema = z.looseObject({
  optionId: z.string(),
  name: z.string().optional(),
  kind: z.string().optional(),
});
export type PermissionOption = z.infer<typeof optionSchema>;

export const outcomeSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('selected'), optionId: z.string().min(1) }),
  z.object({ outcome: z.literal('cancelled') }),
]);
export type Outcome = z.infer<typeof outcomeSchema>;

export const castVoteSchema = z.object({
  voter: z.string().optional().describe('What the vote counts as: a name, or a public client id. Absent if anonymous.'),
  person: z.string().optional(),
  clientId: z.string().optional().describe('The public client id.'),
  optionId: z.string(),
  comment: z.string().optional(),
  grant: z.boolean().optional(),
  at: z.number(),
});
export type CastVote = z.infer<typeof castVoteSchema>;

export const requestSchema = z.object({
  requestId: z.string(),
  sessionId: z.string(),
  toolCall: opaque<ToolCall>(),
  options: z.array(optionSchema),
  policy: z.enum(PERMISSION_POLICIES),
  quorum: z.number(),
  electorate: z.array(z.string()),
  restricted: z.boolean().describe('Whether only the electorate may vote.'),
  voters: z.enum(['clients', 'people']).describe('Whether the electorate lists public client ids or names.'),
  veto: z.boolean(),
  prompter: z.string().optional(),
  rule: z.string().optional().describe('The rule that chose the policy.'),
  grantable: z.boolean().optional().describe('Whether a vote may ask for a grant.'),
  question: z.boolean().optional().describe('A question in the form of a request: anyone who may prompt can answer.'),
  issuedAt: z.number(),
  deadline: z.number().nullable().describe('Epoch milliseconds, or null if the request waits for ever.'),
});
export type PermissionRequest = z.infer<typeof requestSchema>;

export const tallySchema = z.object({
  votes: z.array(castVoteSchema),
  votesReceived: z.number(),
  votesNeeded: z.number(),
  optionTallies: z.record(z.string(), z.number()),
});
export type Tally = z.infer<typeof tallySchema>;

export const pendingRequestSchema = requestSchema.extend(tallySchema.shape);
export type PendingRequest = z.infer<typeof pendingRequestSchema>;

export const questionSchema = z.object({
  questionId: z.string(),
  sessionId: z.string(),
  request: opaque().describe('The parameters of the ACP `elicitation/create` request.'),
  issuedAt: z.number(),
  deadline: z.number().nullable(),
});
export type Question = z.infer<typeof questionSchema>;

export const answerSchema = z.object({
  action: z.enum(['accept', 'decline', 'cancel']),
  content: opaque().nullish(),
});
export type Answer = z.infer<typeof answerSchema>;

export const grantSchema = z.object({
  grantId: z.string(),
  sessionId: z.string(),
  requestId: z.string().describe('The request whose approval made the grant.'),
  title: z.string(),
  grantedBy: z.array(z.string()),
  devices: z.array(z.string()).optional().describe('Those from which it was asked for.'),
  createdAt: z.string(),
});
export type Grant = z.infer<typeof grantSchema>;
