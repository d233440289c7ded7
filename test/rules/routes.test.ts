import { expect, test } from 'vitest';
import type { Route } from '../../src/permissions/rules/rulebook.ts';
import type { Rule } from '../../src/permissions/rules/schema.ts';
import { commandRules, outcomeOf, rulebook, running } from './support.ts';

type Terms = Omit<Rule, 'command'>;
const ABC = ['ana', 'bo', 'cy'];
const consensus = (quorum?: number, approvers?: string[]): Terms => ({ then: 'consensus', quorum, approvers });
const anyOf = (...approvers: string[]): Terms => ({ then: 'first-responder', approvers });

function bookFor(a: Terms, b: Terms) {
  return rulebook([
    { command: 'a', ...a },
    { command: 'b', ...b },
  ]);
}

test.each<[Terms, Terms, Route | 'refuse' | 'deny']>([
  [{ then: 'allow' }, { then: 'local-only' }, { policy: 'local-only' }],
  [{ then: 'first-responder' }, { then: 'designated' }, { policy: 'designated' }],
  [{ then: 'local-only' }, { then: 'designated' }, 'refuse'],
  [{ then: 'local-only' }, { then: 'deny' }, 'deny'],
  [consensus(2), consensus(3), { policy: 'consensus', quorum: 3 }],
  [consensus(), consensus(), { policy: 'consensus' }],
  [consensus(2, ABC), anyOf('ana', 'bo', 'di'), { policy: 'consensus', quorum: 2, approvers: ['ana', 'bo'] }],
  [anyOf('ana'), { then: 'local-only' }, { policy: 'local-only', approvers: ['ana'] }],
  [consensus(2, ABC), anyOf('ana'), 'refuse'],
  [anyOf('ana'), anyOf('bo'), 'refuse'],
  [consensus(), consensus(2), 'refuse'],
  [consensus(), anyOf('ana', 'bo'), 'refuse'],
])('parts under %j and %j give %j, in either order', (a, b, expected) => {
  for (const line of ['a; b', 'b; a']) {
    const verdict = bookFor(a, b).judge(running(line));
    expect(verdict.then === 'ask' ? verdict.route : verdict.then).toEqual(expected);
  }
});

test('a majority is counted among its own approvers before it is compared', () => {
  const majorityOf = (approvers: readonly string[] | undefined): number => Math.floor((approvers?.length ?? 5) / 2) + 1;
  const judge = (other: Terms) => bookFor(consensus(), other).judge(running('a; b'), majorityOf);
  expect(judge(consensus(2))).toMatchObject({ route: { quorum: 3 } });
  expect(judge(consensus(4))).toMatchObject({ route: { quorum: 4 } });
  expect(judge(anyOf(...ABC))).toMatchObject({ route: { quorum: 3, approvers: ABC } });
  expect(judge(anyOf('ana', 'bo')).then).toBe('refuse');
});

test('a rule inherits the quorum and approvers, and cannot add an approver', () => {
  const fallback: Route = { policy: 'consensus', quorum: 2, approvers: ABC };
  const judge = (terms: Terms) => rulebook([{ command: 'a', ...terms }], fallback).judge(running('a'));
  expect(judge(consensus())).toEqual({ then: 'ask', route: fallback, rule: 'rule 1 (command "a")' });
  expect(judge(anyOf('bo', 'di'))).toMatchObject({ route: { quorum: undefined, approvers: ['bo'] } });
  expect(judge(anyOf('di'))).toMatchObject({ then: 'refuse', message: expect.stringContaining('policy.approvers') });
});

test('deny outranks the first named policy, which outranks later ones and allow', () => {
  const book = rulebook([
    ...commandRules('allow', 'git *'),
    ...commandRules('designated', 'git push origin *'),
    ...commandRules('local-only', 'git push *'),
    ...commandRules('deny', 'git push origin main'),
  ]);
  const outcomes = ['git log', 'git push', 'git push origin dev', 'git push origin main'].map((line) =>
    outcomeOf(book.judge(running(line))),
  );
  expect(outcomes).toEqual(['allow', 'local-only', 'designated', 'deny']);
});

test.each([
  ['npm test', 'first-responder'],
  ['/usr/bin/npm test "$NAME"', 'first-responder'],
  ['./npm test', 'consensus'],
  ['npm $X', 'consensus'],
  ['npm --prefix /elsewhere test', 'consensus'],
  ['PATH=. npm test', 'consensus'],
  ['npm test > .bashrc', 'consensus'],
  ['sudo npm test', 'consensus'],
  ['eval npm test', 'consensus'],
])('a rule milder than the default covers only what it says: %s', (line, expected) => {
  const book = rulebook(commandRules('first-responder', 'npm test *'), { policy: 'consensus' });
  expect(outcomeOf(book.judge(running(line)))).toBe(expected);
});

test.each([
  ['git -C x push origin', 'local-only'],
  ['FOO=1 git push origin', 'local-only'],
  ['git push origin > log', 'local-only'],
  ['/opt/bin/git push origin', 'local-only'],
  ['sudo env git push origin', 'local-only'],
  ["bash -c 'git push origin'", 'local-only'],
  ['sudo make', 'consensus'],
  ["bash -c 'git push origin; make'", 'refuse'],
  ['git push elsewhere origin', 'refuse'],
  ['find . -delete -exec pwd \\; && git push origin', 'refuse'],
  ['git $X', 'refuse'],
])('a rule governs its command, however dressed, where no vote could meet the default too: %s', (line, expected) => {
  const book = rulebook([...commandRules('local-only', 'git push origin *'), ...commandRules('allow', 'pwd')], {
    policy: 'consensus',
  });
  expect(outcomeOf(book.judge(running(line)))).toBe(expected);
});

test('a rule for a whole kind governs even what cannot be made out', () => {
  const book = rulebook([{ kind: 'edit', then: 'local-only' }], { policy: 'consensus' });
  expect(outcomeOf(book.judge({ kind: 'edit', command: undefined, paths: [] }))).toBe('local-only');
});

test('a doubtful match does not hide a stricter rule behind it', () => {
  const book = rulebook([
    ...commandRules('first-responder', 'git fetch *'),
    ...commandRules('consensus', 'git push *'),
  ]);
  expect(outcomeOf(book.judge(running('git $X')))).toBe('consensus');
});

test('a verdict names the rules behind it', () => {
  const book = rulebook([...commandRules('allow', 'a', 'b *'), { kind: 'fetch', then: 'deny' }]);
  expect(book.judge(running('b; a; b')).rule).toBe('rule 1 (command "a"), rule 2 (command "b *")');
  expect(book.judge({ kind: 'fetch', command: undefined, paths: [] }).rule).toBe('rule 3 (kind "fetch")');
  expect(book.judge(running('a; c'))).toEqual({ then: 'ask', route: { policy: 'first-responder' } });
  expect(rulebook(commandRules('consensus', ...'abcdefg')).judge(running('$X')).rule).toMatch(/"e"\) and 2 more$/);
});
