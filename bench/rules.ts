// How long a verdict takes, from the agent's tool call to the rulebook's answer.

import { tmpdir } from 'node:os';
import { validatePolicyConfig } from '../src/permissions/policy-config.ts';
import type { ToolCall } from '../src/protocol/acp.ts';
import { PERMISSION_FILES, rulebookFor } from '../src/sessions/approvals/triage.ts';
import { subjectOf } from '../src/sessions/evidence.ts';

const RULES = 1000;
const WARM_UP_ROUNDS = 200;
const ROUNDS = 1000;

/** A quarter of them are for one program, which the rulebook's index by program cannot narrow down. */
const ruleAt = (n: number): object | undefined =>
  [
    { command: `tool${n} run *`, then: 'allow' },
    { command: `git verb${n} --force *`, then: n % 8 === 1 ? 'deny' : 'consensus' },
    { kind: 'edit', path: `packages/p${n}/**`, then: 'allow' },
    { path: `**/secret${n}/*.key`, then: 'consensus' },
  ][n % 4];

const execute = (command: string): ToolCall => ({ kind: 'execute', rawInput: { command } });

const CALLS: Record<string, ToolCall> = {
  Allowed: execute('tool0 run --fast'),
  Compound: execute('cd src && git status --short | head -5; sudo git push origin main'),
  Unanalysable: execute('eval "$NEXT"'),
  Edit: { kind: 'edit', locations: [{ path: 'packages/p2/src/index.ts' }] },
};

export async function measure(scale: number): Promise<Record<string, number>> {
  const rules = Array.from({ length: Math.ceil(RULES * scale) }, (_, n) => ruleAt(n));
  const rulebook = rulebookFor(validatePolicyConfig({ rules }));
  const place = { workspace: tmpdir(), cwd: tmpdir(), titleIsCommand: false, permissionFiles: PERMISSION_FILES };
  const figures: Record<string, number> = { rules: rules.length };
  for (const [name, call] of Object.entries(CALLS)) {
    const times = Array.from({ length: WARM_UP_ROUNDS + ROUNDS }, () => {
      const start = performance.now();
      rulebook.judge(subjectOf(call, place));
      return performance.now() - start;
    });
    const sorted = times.slice(WARM_UP_ROUNDS).sort((a, b) => a - b);
    figures[`verdict${name}MedianMs`] = sorted[ROUNDS / 2] ?? 0;
    figures[`verdict${name}P99Ms`] = sorted[ROUNDS * 0.99] ?? 0;
  }
  return figures;
}
