import { InvalidPolicyConfigError } from '../permissions/errors.ts';
import type { Actor } from '../protocol/audit.ts';
import { mayActAs } from '../protocol/roles.ts';
import type { Core } from './core.ts';
import type { SessionSettings } from './settings.ts';

function approverListsIn({ policy }: SessionSettings): { key: string; names: readonly string[] }[] {
  return [
    { key: 'policy.approvers', names: policy.approvers ?? [] },
    ...policy.rules.map((rule, index) => ({ key: `policy.rules[${index}].approvers`, names: rule.approvers ?? [] })),
  ];
}

/** Nobody can ever be invited under a look-alike of someone's name, so it is surely a slip. */
function refuseLookAlikes({ people }: Core, settings: SessionSettings): void {
  for (const { key, names } of approverListsIn(settings)) {
    for (const name of names) {
      const meant = people.lookAlikeOf(name) ?? name;
      if (meant !== name) throw new InvalidPolicyConfigError(`${key} names ${name}. Did you mean ${meant}?`);
    }
  }
}

/** Names in the policy that belong to nobody who can vote. */
function strangersIn({ people }: Core, settings: SessionSettings): string | undefined {
  const problems = approverListsIn(settings).flatMap(({ key, names }) => {
    const strangers = names.filter((name) => !mayActAs(people.roleOf(name) ?? 'viewer', 'approver'));
    return strangers.length > 0 ? [`${key} names ${strangers.join(', ')}, who cannot vote`] : [];
  });
  if (problems.length === 0) return undefined;
  const known = people.namesWith('approver').join(', ');
  return `${problems.join('; ')}. Those who can are: ${known}. Add someone with \`assent invite NAME --role approver\`.`;
}

/** Inviting takes a running daemon, so at the start an unknown name is only reported. It counts for no vote. */
export function announceSettings(core: Core): void {
  refuseLookAlikes(core, core.settings);
  const strangers = strangersIn(core, core.settings);
  if (strangers) core.log('warn', strangers);
  const { policy, agent } = core.settings;
  core.store.audit.append({ type: 'policy', trigger: 'start', policy, agent });
}

/** Returns the warnings. If the new settings are not valid, it throws and the old ones stay. */
export function reloadSettings(core: Core, actor: Actor): string[] {
  const warnings: string[] = [];
  const next = core.options.readSettings((message) => warnings.push(message));
  const strangers = strangersIn(core, next);
  if (strangers) throw new InvalidPolicyConfigError(strangers);
  core.settings = next;
  core.store.audit.append({ type: 'policy', trigger: 'reload', ...actor, policy: next.policy, agent: next.agent });
  for (const { agent } of core.registry.live) agent.enforceMode();
  return warnings;
}
