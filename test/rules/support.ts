import { type Route, Rulebook, type Verdict } from '../../src/permissions/rules/rulebook.ts';
import { type Rule, ruleSchema } from '../../src/permissions/rules/schema.ts';
import type { Subject } from '../../src/permissions/rules/subject.ts';

export function rulebook(rules: readonly Rule[], fallback: Route = { policy: 'first-responder' }): Rulebook {
  return new Rulebook(
    rules.map((rule) => ruleSchema.parse(rule)),
    fallback,
  );
}

export function commandRules(then: Rule['then'], ...patterns: string[]): Rule[] {
  return patterns.map((command) => ({ command, then }));
}

export function running(command: string): Subject {
  return { kind: 'execute', command, paths: [] };
}

/** `allow`, `deny`, `refuse`, or the policy under which people are asked. */
export function outcomeOf(verdict: Verdict): string {
  return verdict.then === 'ask' ? verdict.route.policy : verdict.then;
}
