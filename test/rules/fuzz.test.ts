import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_LINE_LENGTH } from '../../src/permissions/rules/command-line.ts';
import { Rulebook } from '../../src/permissions/rules/rulebook.ts';
import { ruleSchema } from '../../src/permissions/rules/schema.ts';
import type { ToolCall } from '../../src/protocol/acp.ts';
import { subjectOf } from '../../src/sessions/evidence.ts';
import { commandLine, fragment } from './lines.ts';
import { commandRules, rulebook, running } from './support.ts';

const runs = { seed: 1, numRuns: 3000 };
const text = fc.string({ unit: fc.oneof(fragment, fc.constantFrom('show ', 'sh -c ', 'sudo ', '/', '**', 'a')) });
const outcome = fc.constantFrom('allow', 'deny', 'consensus');
const place = { workspace: import.meta.dirname, cwd: import.meta.dirname, titleIsCommand: true, permissionFiles: [] };

test('whatever the schema accepts can judge any request, and only an allow rule allows', () => {
  const rule = fc.oneof(
    fc.record({ command: text.map((args) => `show ${args}`), then: outcome }),
    fc.record({ path: text, then: outcome }),
  );
  const toolCall = fc.record({
    kind: fc.constantFrom('execute', 'execute', 'edit', 'delete', 7),
    title: fc.oneof(text, commandLine),
    locations: fc.oneof(fc.constant([]), fc.array(fc.record({ path: text })), fc.jsonValue()),
    rawInput: fc.jsonValue(),
  });
  const property = fc.property(fc.array(rule), toolCall, (candidates, call) => {
    const rules = candidates.flatMap((candidate) => ruleSchema.safeParse(candidate).data ?? []);
    const verdict = new Rulebook(rules, { policy: 'first-responder' }).judge(subjectOf(call as ToolCall, place));
    return verdict.then !== 'allow' || rules.some(({ then }) => then === 'allow');
  });
  fc.assert(property, runs);
});

const book = rulebook([...commandRules('allow', 'show *'), ...commandRules('deny', 'evil *', 'vcs push a*a*a*b -f')]);

test('nothing that follows a denied command hides it', () => {
  const property = fc.property(text, (rest) => book.judge(running(`evil\n${rest}`)).then === 'deny');
  fc.assert(property, runs);
});

test.each([
  ...['$(', '"$(', '${a:-', '$((', '<(', '( ', '{ ', '{a,', '[', '@(', '`', '! ', 'a|', 'if ', '<<E ', '\\', 'a'],
  ...['sudo --a b ', 'sh -c ', 'watch ', 'find -exec ', 'xargs -', 'env -S ', 'vcs -C $a ', 'vcs push ', 'a=:'],
])('a line of nothing but %j gets a verdict', (unit) => {
  const line = unit.repeat(Math.floor(MAX_LINE_LENGTH / unit.length));
  expect(book.judge(running(line)).then).toBe('ask');
});
