import * as z from 'zod';
import { PERMISSION_POLICIES } from '../../protocol/policies.ts';
import { PatternError, parseCommandPattern, parsePathPattern } from './pattern.ts';

const KINDS = [
  'read',
  'edit',
  'delete',
  'move',
  'search',
  'execute',
  'think',
  'fetch',
  'switch_mode',
  'other',
] as const;
const OUTCOMES = ['allow', 'deny', ...PERMISSION_POLICIES] as const;

const oneOf = <const Values extends readonly string[]>(what: string, values: Values) =>
  z.enum(values, {
    error: ({ input }) =>
      `${input === undefined ? 'it is missing' : `${JSON.stringify(input)} is not ${what}`}; use one of ${values.join(', ')}`,
  });

function patternSchema(parse: (source: string) => unknown): z.ZodString {
  return z.string().superRefine((source, context) => {
    try {
      parse(source);
    } catch (error) {
      if (!(error instanceof PatternError)) throw error;
      context.addIssue({
        code: 'custom',
        message: `${JSON.stringify(source)} is not a valid pattern: ${error.message}`,
      });
    }
  });
}

export const ruleSchema = z
  .strictObject(
    {
      kind: oneOf('a kind', KINDS).optional().describe('The kind of tool call that the rule applies to.'),
      command: patternSchema(parseCommandPattern)
        .optional()
        .describe('One simple command, such as "npm test *". A final * is any further arguments, or none.'),
      path: patternSchema(parsePathPattern)
        .optional()
        .describe('A path from the workspace, such as "infra/**". * matches within a name, ** any number of folders.'),
      then: oneOf('a verdict', OUTCOMES).describe(
        'Allow without asking, deny without asking, or ask people under the named policy.',
      ),
      quorum: z
        .int('quorum must be a whole number')
        .min(1, 'quorum must be at least 1')
        .optional()
        .describe('The votes needed, with "then": "consensus". Defaults to policy.consensusQuorum, else a majority.'),
      approvers: z
        .array(z.string().min(1, 'a name cannot be empty'))
        .min(1, 'approvers must name someone; to let nobody approve, use "then": "deny"')
        .optional()
        .describe('The people who may vote on what the rule matches. Narrows policy.approvers and never widens it.'),
    },
    {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `unknown key ${issue.keys.map((key) => JSON.stringify(key)).join(', ')}; a rule takes kind, command, path, then, quorum and approvers`
          : 'a rule is an object, such as { "command": "npm test *", "then": "allow" }',
    },
  )
  .superRefine(({ kind, command, path, then, quorum, approvers }, context) => {
    const complain = (key: string | undefined, message: string): void =>
      context.addIssue({ code: 'custom', path: key ? [key] : [], message });

    if (kind === undefined && command === undefined && path === undefined) {
      complain(undefined, 'a rule needs a kind, a command or a path to match');
    }
    if (command !== undefined && path !== undefined) {
      complain('path', 'a rule matches a command or a path, not both');
    }
    if (command !== undefined && kind !== undefined && kind !== 'execute') {
      complain('kind', `a command rule applies to kind execute, so it would never match kind ${kind}`);
    }
    if (then === 'allow' && path?.startsWith('/')) {
      complain('path', 'only paths in the workspace can be allowed: write this one from the workspace');
    }
    if (then === 'allow' && path !== undefined && kind === 'execute') {
      complain('path', 'a command cannot be allowed by path: use a command pattern');
    }
    if (quorum !== undefined && then !== 'consensus') {
      complain('quorum', 'quorum needs "then": "consensus"');
    }
    if (!approvers) return;
    if (then === 'allow' || then === 'deny') {
      complain('approvers', `approvers needs a policy in then: ${then} asks nobody`);
    } else if (new Set(approvers).size < approvers.length) {
      complain('approvers', 'approvers names someone twice');
    } else if (quorum !== undefined && quorum > approvers.length) {
      complain('quorum', `a quorum of ${quorum} can never be met by ${approvers.length} approver(s)`);
    }
  })
  .describe('Decides requests by kind, command or path.');

export type Rule = z.infer<typeof ruleSchema>;
