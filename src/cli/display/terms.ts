// A request's terms and tally in words, not yet made safe to display.

import type { Decision } from '../../protocol/events.ts';
import { awaitedBy, describeOutcome } from '../../protocol/explain.ts';
import type { PendingRequest, PermissionOption } from '../../protocol/permissions.ts';
import { duration } from '../output.ts';

export const nameOf = ({ name, optionId }: PermissionOption): string => name ?? optionId;

export const timeLeft = (deadline: number | null): string =>
  deadline === null ? 'no deadline' : `${duration(deadline - Date.now())} left`;

/** `me` is the voter to call "you". */
export function termsOf(request: PendingRequest, me?: string): string[] {
  const { policy, quorum, veto, rule, prompter, votes, options, restricted } = request;
  const who = (voter: string | undefined): string => (voter === me && me !== undefined ? 'you' : (voter ?? 'someone'));
  const isVote = policy === 'consensus';
  const terms = [
    isVote ? `consensus, ${quorum} of ${request.electorate.length}` : policy,
    isVote && veto && 'one rejection decides',
    rule,
    prompter && `prompted by ${who(prompter)}`,
  ];
  const tallies = options.flatMap((option) => {
    const voters = votes
      .filter(({ optionId }) => optionId === option.optionId)
      .map(({ voter, comment }) => who(voter) + (comment ? ` (“${comment}”)` : ''));
    return voters.length > 0 ? [`${nameOf(option)} ${voters.length}/${quorum}: ${voters.join(', ')}`] : [];
  });
  const awaited = restricted ? awaitedBy(request).map(who) : [];
  return [
    terms.filter(Boolean).join(' · '),
    ...tallies,
    ...(awaited.length > 0 ? [`Awaiting ${awaited.join(', ')}`] : []),
  ];
}

/** While each client is a voter, this device's id means nothing to its user. */
export function outcomeOf(decision: Decision, publicClientId: string | undefined): string {
  const outcome = describeOutcome(decision);
  return publicClientId ? outcome.replaceAll(publicClientId, 'you') : outcome;
}
