/** Weakest first: each role may do all that the ones before it may. */
export const ROLES = ['viewer', 'requester', 'approver', 'owner'] as const;
export type Role = (typeof ROLES)[number];

export const INVITABLE_ROLES = ['viewer', 'requester', 'approver'] as const satisfies Role[];

/** The holder of an unused invitation is an `invitee`, who can do nothing but pair a device. */
export type Standing = Role | 'invitee';

export const OWNER = 'owner';

export function mayActAs(standing: Standing, needed: Standing): boolean {
  if (standing === 'invitee' || needed === 'invitee') return standing === needed;
  return ROLES.indexOf(standing) >= ROLES.indexOf(needed);
}
