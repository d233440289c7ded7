import { programName } from './argument.ts';
import type { SimpleCommand } from './command-line.ts';
import { type CompiledRule, compileRule } from './matcher.ts';
import { type Part, partsOf } from './parts.ts';
import { completeRoute, describeRoute, type MajorityOf, type Route, strictestRoute } from './route.ts';
import type { Rule } from './schema.ts';
import type { Subject } from './subject.ts';

export type { MajorityOf, Route };

/** `rule` names the rule or rules behind the verdict, and is absent when only the default policy applies. */
export type Verdict =
  | { then: 'allow' | 'deny'; rule: string }
  | { then: 'ask'; route: Route; rule?: string }
  | { then: 'refuse'; message: string; rule?: string };

/** A line that cannot be analysed matches every command rule, and its label must still be readable. */
const MAX_RULES_IN_LABEL = 5;

interface Entry extends CompiledRule {
  position: number;
  label: string;
  then: Rule['then'];
  /** Present if the rule names a policy. */
  route: Route | undefined;
}

/** What the parts of one request have called for so far. */
interface Findings {
  allowedBy: Set<Entry>;
  askedBy: Set<Entry>;
  allowedCommands: Map<SimpleCommand, Entry>;
  needsDefault: boolean;
  /** The default is added if one vote can meet it too, so that dressing a command up never gets a milder vote. */
  prefersDefault: boolean;
}

function allowanceFor(
  part: Part,
  kind: string | undefined,
  candidates: readonly Entry[],
  { allowedCommands }: Findings,
): Entry | undefined {
  if (!part.allowable) return undefined;
  const behind = part.type === 'command' ? part.invocation.command.behind : undefined;
  if (behind) {
    const ofWrapper = allowedCommands.get(behind.wrapper);
    // A rule for `sudo make *` allows the `make` in it. One for `sudo *` does not.
    if (!ofWrapper || behind.words <= (ofWrapper.fixedWords ?? 0)) return ofWrapper;
  }
  return candidates.find((entry) => entry.then === 'allow' && entry.match(part, kind) === 'exact');
}

/** It cannot be asked separately from the command that it goes with. */
function isDressing(part: Part): boolean {
  return part.type === 'effects' || (part.type === 'command' && part.invocation.command.wraps);
}

function labelOf(rule: Rule, position: number): string {
  const matchers = (['kind', 'command', 'path'] as const).filter((key) => rule[key] !== undefined);
  return `rule ${position} (${matchers.map((key) => `${key} ${JSON.stringify(rule[key])}`).join(', ')})`;
}

function byPosition(a: Entry, b: Entry): number {
  return a.position - b.position;
}

function abridged(texts: readonly string[], separator: string): string {
  const hidden = texts.length - MAX_RULES_IN_LABEL;
  return texts.slice(0, MAX_RULES_IN_LABEL).join(separator) + (hidden > 0 ? ` and ${hidden} more` : '');
}

function listRules(entries: ReadonlySet<Entry>): string {
  const labels = [...entries].sort(byPosition).map((entry) => entry.label);
  return abridged(labels, ', ');
}

function refusalFor(routes: readonly Route[]): string {
  if (routes.some((route) => route.approvers?.length === 0)) {
    return "Nobody may approve this request: none of its rule's approvers is in policy.approvers.";
  }
  return (
    `No single vote can approve this request, which needs ${abridged(routes.map(describeRoute), ' and also ')}. ` +
    'Its parts must be asked separately, and commands written out plainly.'
  );
}

/** Gives each request its verdict from the rules in the settings. */
export class Rulebook {
  readonly #fallback: Route;
  readonly #all: Entry[] = [];
  readonly #withoutCommand: Entry[] = [];
  /** Command rules by program, and rules that have only a kind under undefined. */
  readonly #forCommands = new Map<string | undefined, Entry[]>();

  constructor(rules: readonly Rule[], fallback: Route) {
    // Equal routes share one object, so that a verdict compares only those that differ.
    const routes = new Map<string, Route>();
    const shared = (partial: Route): Route => {
      const route = completeRoute(partial, fallback);
      const key = JSON.stringify(route);
      if (!routes.has(key)) routes.set(key, route);
      return routes.get(key) ?? route;
    };
    this.#fallback = shared(fallback);

    for (const [index, rule] of rules.entries()) {
      const { then, quorum, approvers } = rule;
      const compiled = compileRule(rule);
      const { program } = compiled;
      const route = then === 'allow' || then === 'deny' ? undefined : shared({ policy: then, quorum, approvers });
      const entry: Entry = { ...compiled, position: index + 1, label: labelOf(rule, index + 1), then, route };
      this.#all.push(entry);
      if (program === undefined) this.#withoutCommand.push(entry);
      if (rule.path !== undefined) continue;
      const key = program === undefined ? undefined : programName(program);
      const entries = this.#forCommands.get(key) ?? [];
      entries.push(entry);
      this.#forCommands.set(key, entries);
    }
  }

  /**
   * @param majorityOf lets a part that needs a majority share a vote with one that has a fixed quorum or fewer
   * approvers. Without it, nobody can tell which is stricter, and such a request is refused.
   */
  judge(subject: Subject, majorityOf?: MajorityOf): Verdict {
    const findings: Findings = {
      allowedBy: new Set(),
      askedBy: new Set(),
      allowedCommands: new Map(),
      needsDefault: false,
      prefersDefault: false,
    };
    for (const part of partsOf(subject)) {
      const denial = this.#judgePart(part, subject.kind, findings);
      if (denial) return { then: 'deny', rule: denial.label };
    }
    const { allowedBy, askedBy, needsDefault, prefersDefault } = findings;
    if (askedBy.size === 0) {
      if (!needsDefault && !prefersDefault) return { then: 'allow', rule: listRules(allowedBy) };
      return { then: 'ask', route: this.#fallback };
    }

    const distinct = new Set(needsDefault ? [this.#fallback] : []);
    for (const entry of askedBy) if (entry.route) distinct.add(entry.route);
    const routes = [...distinct];
    const withDefault = prefersDefault ? strictestRoute([...distinct.add(this.#fallback)], majorityOf) : undefined;
    const route = withDefault ?? strictestRoute(routes, majorityOf);
    const rule = listRules(askedBy);
    return route ? { then: 'ask', route, rule } : { then: 'refuse', message: refusalFor(routes), rule };
  }

  #candidatesFor(part: Part): readonly Entry[] {
    if (part.type === 'unknown') return this.#all;
    if (part.type !== 'command') return this.#withoutCommand;
    return (this.#forCommands.get(part.program) ?? []).concat(this.#forCommands.get(undefined) ?? []).sort(byPosition);
  }

  /** Adds what the part calls for to `findings`, unless a rule denies it, which is then returned. */
  #judgePart(part: Part, kind: string | undefined, findings: Findings): Entry | undefined {
    const candidates = this.#candidatesFor(part);
    let inDoubt = false;
    let recognised = false;
    let routed = false;
    for (const entry of candidates) {
      if (entry.then === 'allow' || (routed && entry.route)) continue;
      const match = entry.match(part, kind);
      if (match === 'no') continue;
      if (entry.then === 'deny' && match !== 'possible') return entry;
      if (entry.route) findings.askedBy.add(entry);
      // A rule may be milder than later ones or than the default, so only an exact match takes their place.
      if (match === 'exact' && part.type !== 'unknown') routed = true;
      else if (match === 'exact' || match === 'same') recognised = true;
      else inDoubt = true;
    }
    if (routed || (part.type === 'path' && part.incidental)) return undefined;
    const allowance = inDoubt || recognised ? undefined : allowanceFor(part, kind, candidates, findings);
    if (allowance) {
      findings.allowedBy.add(allowance);
      if (part.type === 'command') findings.allowedCommands.set(part.invocation.command, allowance);
    } else if (recognised || (isDressing(part) && !inDoubt)) findings.prefersDefault = true;
    else findings.needsDefault = true;
    return undefined;
  }
}
