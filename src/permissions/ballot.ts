import { AssentError } from '../protocol/errors.ts';
import { MAX_VOTES_PER_VOTER } from '../protocol/limits.ts';
import { isRejection } from '../protocol/options.ts';
import type { CastVote, Tally } from '../protocol/permissions.ts';
import type { Eligibility, PermissionPolicy } from '../protocol/policies.ts';
import type { Grounds, PermissionRequestRecord, PermissionVote, Terms } from './types.ts';

/** A majority of `voters`, unless the operator set a quorum. That one stands even if it cannot be met. */
export function consensusQuorumFor(voters: number, configured?: number): number {
  return configured ?? Math.max(1, Math.floor(voters / 2) + 1);
}

/** Among named people, one alone is never a consensus unless the operator says so. */
const MIN_DEFAULT_QUORUM_OF_PEOPLE = 2;

/** Who could vote when a request is raised. */
export interface Roll {
  voters: 'clients' | 'people';
  /** Undefined if nobody keeps a list, which leaves only the prompter known, and no consensus possible. */
  ids: Iterable<string> | undefined;
}

/** The terms of one request, fixed when it is raised, and the votes on it. It has no clock and no effects. */
export class Ballot implements Eligibility {
  readonly policy: PermissionPolicy;
  readonly voters: Roll['voters'];
  readonly prompter: string | undefined;
  readonly restricted: boolean;
  readonly electorate: string[];
  readonly quorum: number;
  readonly veto: boolean;
  readonly optionIds: ReadonlySet<string>;
  readonly #votes = new Map<string | undefined, PermissionVote>();
  readonly #timesVoted = new Map<string | undefined, number>();

  constructor(
    readonly record: PermissionRequestRecord,
    { policy, quorum, approvers, selfApproval = true, veto = false }: Terms,
    roll: Roll,
  ) {
    this.policy = policy;
    this.voters = roll.voters;
    this.veto = veto;
    this.optionIds = new Set(record.allowedOptionIds);
    const prompter = this.voterOf({ clientId: record.originatorClientId, person: record.originatorPerson });
    this.prompter = prompter;
    this.restricted = policy === 'designated' || policy === 'consensus' || approvers !== undefined || !selfApproval;

    // A prompt with no client id could have come from any of the clients.
    const mayBePrompter = (id: string): boolean => id === prompter || (prompter === undefined && !!record.promptId);
    const knownWithoutRoll = prompter === undefined || policy === 'consensus' ? [] : [prompter];
    this.electorate = [...new Set(roll.ids ?? knownWithoutRoll)].filter(
      (id) =>
        (policy !== 'designated' || id === prompter) &&
        (approvers?.includes(id) ?? true) &&
        (selfApproval || !mayBePrompter(id)),
    );

    const floor = roll.voters === 'people' && quorum === undefined ? MIN_DEFAULT_QUORUM_OF_PEOPLE : 1;
    this.quorum = policy === 'consensus' ? Math.max(floor, consensusQuorumFor(this.electorate.length, quorum)) : 1;
  }

  /** What a vote counts as. */
  voterOf(vote: Grounds['by']): string | undefined {
    return this.voters === 'people' ? vote?.person : vote?.clientId;
  }

  /** What is missing, if too few could ever vote. */
  get shortfall(): string | undefined {
    const { policy, quorum, electorate, prompter } = this;
    if (!this.restricted || electorate.length >= quorum) return undefined;
    if (policy === 'designated') {
      return prompter === undefined
        ? 'Only the prompter may decide, and the prompt came with no client id.'
        : `Only the prompter may decide, and ${prompter} cannot vote.`;
    }
    const eligible = electorate.length === 0 ? 'nobody' : `only ${electorate.join(', ')}`;
    const fix = this.voters === 'people' ? 'Invite more approvers' : 'Attach more clients or invite approvers';
    return `It needs ${quorum} ${quorum === 1 ? 'vote' : 'votes'}, and ${eligible} could vote. ${fix}, then ask again.`;
  }

  /** Whether every voter must agree and those who have voted do not. */
  get needsUnanimityButSplit(): boolean {
    return this.quorum === this.electorate.length && Object.keys(this.tally().optionTallies).length > 1;
  }

  /** Counts an eligible vote in place of that voter's earlier one. */
  count(vote: PermissionVote): 'decides' | 'counted' | 'unchanged' {
    const voter = this.voterOf(vote);
    const { optionId, grant, comment } = vote;
    const earlier = this.#votes.get(voter);
    if (earlier?.optionId === optionId && earlier.grant === grant && earlier.comment === comment) return 'unchanged';

    const times = (this.#timesVoted.get(voter) ?? 0) + 1;
    if (times > MAX_VOTES_PER_VOTER) {
      throw new AssentError('limit_exceeded', `One may vote ${MAX_VOTES_PER_VOTER} times on a request, or cancel it.`);
    }
    this.#timesVoted.set(voter, times);
    this.#votes.set(voter, vote);

    const vetoes = this.veto && isRejection(this.record.options?.find((option) => option.optionId === optionId));
    const agreeing = [...this.#votes.values()].filter((other) => other.optionId === optionId);
    return vetoes || agreeing.length >= this.quorum ? 'decides' : 'counted';
  }

  /** Removes the votes that match, and returns them. */
  withdraw(matches: (vote: PermissionVote) => boolean): PermissionVote[] {
    const withdrawn = [...this.#votes.values()].filter(matches);
    for (const vote of withdrawn) this.#votes.delete(this.voterOf(vote));
    return withdrawn;
  }

  get votes(): CastVote[] {
    return [...this.#votes].map(([voter, { person, clientId, optionId, comment, grant, receivedAtMs }]) => ({
      voter,
      person,
      clientId,
      optionId,
      comment,
      grant,
      at: receivedAtMs ?? this.record.issuedAtMs,
    }));
  }

  tally(): Tally {
    const { votes } = this;
    const counts = new Map<string, number>();
    for (const { optionId } of votes) counts.set(optionId, (counts.get(optionId) ?? 0) + 1);
    return {
      votes,
      votesReceived: votes.length,
      votesNeeded: this.quorum - Math.max(0, ...counts.values()),
      optionTallies: Object.fromEntries(counts),
    };
  }
}
