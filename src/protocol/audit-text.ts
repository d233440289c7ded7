// Audit entries in words, not yet made safe to display.

import { isObject, type JsonObject } from './acp.ts';
import type { AuditEntry } from './audit.ts';
import { headlineOf, listOf } from './tool-call.ts';

const MAX_SUBJECT_LENGTH = 500;

function abridged(text: string): string {
  const hidden = text.length - MAX_SUBJECT_LENGTH;
  return hidden > 0 ? `${text.slice(0, MAX_SUBJECT_LENGTH)}… (${hidden} more characters)` : text;
}

/** The action that an entry names by itself, or '' if it names none. */
export function subjectOf({ toolCall, command, title, question }: AuditEntry): string {
  if (isObject(toolCall)) return abridged(headlineOf(toolCall));
  const text = [command, title, question].find((it) => typeof it === 'string');
  return abridged(text ?? '');
}

const joined = (...parts: unknown[]): string => parts.filter(Boolean).join('; ');
const quoted = (comment: unknown): unknown => comment && `“${comment}”`;

function decision({ outcome, optionId, votes, reason, rule, message }: AuditEntry): string {
  const cast = listOf(votes).filter(isObject);
  const names = (some: JsonObject[]): string => some.map(({ voter, person }) => voter ?? person).join(', ');
  const agreeing = names(cast.filter((vote) => vote.optionId === optionId));
  const others = names(cast.filter((vote) => vote.optionId !== optionId));
  if (outcome === 'cancelled') return joined(reason, rule, message, others && `${others} had voted`);
  return joined(agreeing && `by ${agreeing}`, others && `${others} voted otherwise`, rule, message);
}

function policy({ trigger, policy }: AuditEntry): string {
  const { permissionStrategy, rules } = isObject(policy) ? policy : {};
  const count = listOf(rules).length;
  return `at ${trigger}: ${permissionStrategy}, ${count} ${count === 1 ? 'rule' : 'rules'}`;
}

const DETAILS: Record<AuditEntry['type'], (entry: AuditEntry) => string> = {
  request: ({ policy, quorum, rule }) => joined(policy === 'consensus' && `needs ${quorum}`, rule),
  vote: ({ comment, grant }) => joined(quoted(comment), grant && 'asks for a grant'),
  vote_withdrawn: () => '',
  refusal: ({ operation, reason, cause, count }) => joined(operation, cause ?? reason, count && `${count} more times`),
  decision,
  unasked: () => 'the agent ran it without asking',
  answer: ({ action }) => joined(action),
  grant_made: ({ grantId, grantedBy }) => `${grantId} by ${listOf(grantedBy).join(', ')}`,
  grant_revoked: ({ grantId }) => `${grantId}`,
  shell: () => '',
  shell_result: ({ exitCode, signal }) => joined(typeof exitCode === 'number' && `exit code ${exitCode}`, signal),
  mode_changed: ({ configId = 'mode', previous, next }) => `${configId} from ${previous ?? 'none'} to ${next}`,
  invited: ({ name, role, linkId, deviceId }) => joined(`${name} as ${role}`, linkId ?? deviceId),
  paired: ({ label, device }) => `${label} (${device})`,
  revoked: ({ name, deviceId }) => (deviceId ? `${deviceId} of ${name}` : `${name}`),
  policy,
};

/** What an entry is about, and what else a reader wants to know. `subjects` is that of the entry's page. */
export function describeEntry(
  entry: AuditEntry,
  subjects: Record<string, string> = {},
): { subject: string; details: string } {
  const details = Object.hasOwn(DETAILS, entry.type) ? DETAILS[entry.type](entry) : '';
  return { subject: subjects[entry.requestId ?? ''] ?? subjectOf(entry), details };
}
