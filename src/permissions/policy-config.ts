import * as z from 'zod';
import { MAX_TIMEOUT_MS } from '../protocol/limits.ts';
import { nameSchema } from '../protocol/operations/people.ts';
import { PERMISSION_POLICIES } from '../protocol/policies.ts';
import { describeProblems, section } from '../protocol/settings.ts';
import { InvalidPolicyConfigError } from './errors.ts';
import { ruleSchema } from './rules/schema.ts';

const POSITIVE = 'expected a positive whole number';

export const policySchema = section({
  permissionStrategy: z
    .enum(PERMISSION_POLICIES)
    .default('first-responder')
    .describe('Who decides a request that no rule covers.'),
  consensusQuorum: z
    .int(POSITIVE)
    .min(1, POSITIVE)
    .optional()
    .describe('Votes needed under consensus. The default is a majority, and at least 2 among people.'),
  timeoutMs: z
    .int()
    .min(0)
    .max(MAX_TIMEOUT_MS)
    .default(300_000)
    .describe('How long a request waits before it is cancelled. 0 waits for ever.'),
  approvers: z.array(nameSchema).min(1).optional().describe('Only these people may vote, under any policy.'),
  selfApproval: z.boolean().default(true).describe('Whether the prompter may vote on the turn’s requests.'),
  veto: z.boolean().default(false).describe('Whether one reject vote decides under consensus.'),
  rules: z.array(ruleSchema).default([]).describe('Allow, deny or choose a policy by kind, command or path.'),
});

export type PolicyConfig = z.output<typeof policySchema>;

/** Checks the `policy` section of the settings, and fills in its defaults. */
export function validatePolicyConfig(
  policy: unknown = {},
  warn: (message: string) => void = console.error,
): PolicyConfig {
  const { success, data, error } = policySchema.safeParse(policy);
  if (!success) throw new InvalidPolicyConfigError(describeProblems(error, ['policy']));
  const usesConsensus = [data.permissionStrategy, ...data.rules.map((rule) => rule.then)].includes('consensus');
  if (data.consensusQuorum !== undefined && !usesConsensus) {
    warn(
      `policy.consensusQuorum has no effect: policy.permissionStrategy is ${data.permissionStrategy}, not consensus.`,
    );
  }
  return data;
}
