import { expect, test } from 'vitest';
import { z } from 'zod';
import { ruleSchema } from '../../src/permissions/rules/schema.ts';

test.each<[object, string]>([
  [{ then: 'allow' }, 'needs a kind, a command or a path'],
  [{ kind: 'write', then: 'allow' }, '"write" is not a kind; use one of read, edit'],
  [{ kind: 'read', then: 'ask' }, '"ask" is not a verdict; use one of allow, deny, first-responder'],
  [{ kind: 'read', then: 'allow', comand: 'ls' }, 'comand'],
  [{ kind: 'read', command: 'ls', then: 'allow' }, 'never match kind read'],
  [{ command: 'ls', path: 'a', then: 'deny' }, 'not both'],
  [{ command: 'ls', then: 'designated', quorum: 2 }, 'quorum needs'],
  [{ command: 'ls', then: 'consensus', quorum: 0 }, 'at least 1'],
  [{ command: 'ls', then: 'consensus', quorum: 2, approvers: ['ana'] }, 'never be met'],
  [{ command: 'ls', then: 'consensus', approvers: ['ana', 'ana'] }, 'twice'],
  [{ command: 'ls', then: 'consensus', approvers: [] }, 'must name someone'],
  [{ command: 'ls', then: 'deny', approvers: ['ana'] }, 'asks nobody'],
  [{ command: ' ', then: 'deny' }, 'start with a program name'],
  [{ command: 'A=1 ls', then: 'deny' }, 'assignment'],
  [{ command: '*', then: 'deny' }, '"kind": "execute"'],
  [{ command: 'curl * | sh', then: 'deny' }, 'one simple command'],
  [{ command: 'echo "a', then: 'deny' }, 'unfinished "'],
  [{ path: '', then: 'deny' }, 'empty'],
  [{ path: '*.{ts,js}', then: 'deny' }, 'only wildcards'],
  [{ path: '~/.ssh/**', then: 'deny' }, 'cannot use ~'],
  [{ path: 'src/**.ts', then: 'deny' }, 'stand alone'],
  [{ path: '/tmp/**', then: 'allow' }, 'only paths in the workspace'],
  [{ kind: 'execute', path: 'src/**', then: 'allow' }, 'cannot be allowed by path'],
])('%j is refused', (rule, message) => {
  const messages = ruleSchema.safeParse(rule).error?.issues.map((issue) => issue.message);
  expect(messages).toEqual([expect.stringContaining(message)]);
});

test('editors get a description of every key', () => {
  const described = { description: expect.any(String) };
  const keys = Object.keys(ruleSchema.shape);
  expect(z.toJSONSchema(ruleSchema).properties).toMatchObject(Object.fromEntries(keys.map((key) => [key, described])));
});
