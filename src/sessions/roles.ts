import { AssentError } from '../protocol/errors.ts';
import { mayActAs, type Standing } from '../protocol/roles.ts';
import type { Caller } from './interface.ts';

export function requireRole({ principal: { person, role } }: Caller, needed: Standing): void {
  if (mayActAs(role, needed)) return;
  if (role === 'invitee') {
    throw new AssentError('unauthorized', 'This is an invitation, not a token. Open its link, or run `assent login`.');
  }
  const message =
    needed === 'invitee'
      ? 'Pairing takes the code of an invitation as its bearer token.'
      : `This takes the role ${needed}, and ${person} has the role ${role}.`;
  throw new AssentError('role_forbidden', message, { role, needed });
}
