import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { notificationsSection } from '../notify/settings.ts';
import { InvalidPolicyConfigError } from '../permissions/errors.ts';
import { policySchema, validatePolicyConfig } from '../permissions/policy-config.ts';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import { describeProblems } from '../protocol/settings.ts';
import { sessionSections } from '../sessions/settings.ts';

/** Other top-level keys are ignored, so that a Qwen Code settings file works as it is. */
export const settingsSchema = z.object({ ...sessionSections, notifications: notificationsSection });
export type Settings = z.output<typeof settingsSchema>;

/** What flags and library options set, by section. An undefined value leaves the file's in force. */
export type Overrides = { [Section in keyof Settings]?: JsonObject };

const SECTIONS = Object.keys(settingsSchema.shape) as (keyof Settings)[];
const POLICY_KEYS = Object.keys(policySchema.shape);
/** Keys of Qwen Code's own that happen to be close to ours. */
const QWEN_KEYS = ['agents', 'session'];

function isNear(key: string, ours: string): boolean {
  const [typed, meant] = [key.toLowerCase(), ours.toLowerCase()];
  return distance(typed, meant) <= 2 || typed === meant.replace(/y$/, 'ies') || typed.startsWith(`${meant}.`);
}

/** An ignored key that was meant for us would leave the daemon more lenient than its operator thinks. */
function checkForStrayKey(key: string, value: unknown): void {
  const inner = isObject(value) ? Object.keys(value) : [];
  const meant = QWEN_KEYS.includes(key) ? undefined : SECTIONS.find((section) => isNear(key, section));
  if (meant === 'policy' || inner.some((name) => name === 'permissionStrategy' || name === 'consensusQuorum')) {
    throw new InvalidPolicyConfigError(`Unknown key "${key}". Did you mean "policy"?`);
  }
  if (meant || inner.includes('allowedModes') || inner.includes('allowedCommands')) {
    throw new AssentError('invalid_settings', `Unknown key "${key}". Did you mean "${meant ?? 'agent'}"?`);
  }
  const policyKey = POLICY_KEYS.find((ours) => (ours.length > 5 ? isNear(key, ours) : key.toLowerCase() === ours));
  if (policyKey) throw new InvalidPolicyConfigError(`The key "${key}" belongs under "policy", as "${policyKey}".`);
}

const POLICY_OPTIONS = [
  'permissionPolicy',
  'permissionConsensusQuorum',
  'permissionResponseTimeoutMs',
  'permissionAudit',
];

/** The same for the options of `serve`, whose names no compiler checks for a caller in JavaScript. */
export function refuseStrayPolicyOptions(options: object): void {
  const isStray = (key: string): boolean =>
    /polic|strategy|quorum|approv|^rules$|^veto$/i.test(key) && !POLICY_OPTIONS.includes(key);
  const stray = Object.keys(options).find(isStray);
  if (stray === undefined) return;
  const fix = `Use ${POLICY_OPTIONS.join(', ')}, or the file that "settings" names.`;
  throw new InvalidPolicyConfigError(`serve() has no option "${stray}". ${fix}`);
}

function withOverrides(file: JsonObject, overrides: Overrides): JsonObject {
  const merged = { ...file };
  for (const section of SECTIONS) {
    const given = Object.entries(overrides[section] ?? {}).filter(([, value]) => value !== undefined);
    const own = file[section];
    if (given.length > 0 && (own === undefined || isObject(own)))
      merged[section] = { ...own, ...Object.fromEntries(given) };
  }
  return merged;
}

export function parseSettings(file: JsonObject, overrides: Overrides, warn: (message: string) => void): Settings {
  for (const [key, value] of Object.entries(file))
    if (!(SECTIONS as string[]).includes(key)) checkForStrayKey(key, value);
  // A bad value in the file is an error even where a flag replaces it.
  validatePolicyConfig(file.policy, () => {});
  const merged = withOverrides(file, overrides);
  const policy = validatePolicyConfig(merged.policy, warn);
  const { success, data, error } = settingsSchema.safeParse({ ...merged, policy: undefined });
  if (!success) throw new AssentError('invalid_settings', describeProblems(error));
  return { ...data, policy };
}
