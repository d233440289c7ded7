import type { Outcome, PermissionOption } from './permissions.ts';

export type Effect = 'allowed' | 'rejected' | 'cancelled';

export const isRejection = (option: PermissionOption | undefined): boolean =>
  option?.kind?.startsWith('reject') === true;

/** An option of unknown kind counts as allowing, since nothing says that it stops the action. */
export function effectOf(outcome: Outcome, options: readonly PermissionOption[]): Effect {
  if (outcome.outcome === 'cancelled') return 'cancelled';
  return isRejection(options.find(({ optionId }) => optionId === outcome.optionId)) ? 'rejected' : 'allowed';
}

/** The option that allows this one action, unless the agent offers none or a choice of several. */
export function allowOnce(options: readonly PermissionOption[]): PermissionOption | undefined {
  const candidates = options.filter(({ kind }) => kind === 'allow_once');
  return candidates.length === 1 ? candidates[0] : undefined;
}

export const rejectOnce = (options: readonly PermissionOption[]): PermissionOption | undefined =>
  options.find(({ kind }) => kind === 'reject_once');
