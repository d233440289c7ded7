import type { VNode } from 'preact';
import { awaitedBy, describeOutcome, voterIn } from '../../protocol/explain.ts';
import { isRejection } from '../../protocol/options.ts';
import type { CastVote } from '../../protocol/permissions.ts';
import type { PermissionPolicy } from '../../protocol/policies.ts';
import type { Decision, PendingRequest } from '../../sdk/index.ts';
import { useAccount } from '../state/account.ts';
import { useTick } from '../state/hooks.ts';
import { Icon } from '../ui/icon.tsx';
import { Avatar } from '../ui/parts.tsx';
import { Block, countOf, line } from '../ui/text.tsx';

const MAX_AWAITED_SHOWN = 8;
const URGENT_SECONDS = 30;
const EFFECT_ICONS = { allowed: 'check', rejected: 'cross', cancelled: 'minus' } as const;

const POLICIES: Record<PermissionPolicy, string> = {
  'first-responder': 'The first vote decides',
  designated: 'Whoever sent the prompt decides',
  consensus: 'Consensus',
  'local-only': 'The first vote from the daemon’s machine decides',
};

export function Countdown({ deadline }: { deadline: number | null }): VNode | null {
  const account = useAccount();
  useTick(1000);
  if (deadline === null) return null;
  const seconds = Math.max(0, Math.round((deadline - account.now()) / 1000));
  const minutes = Math.floor(seconds / 60);
  const left =
    minutes < 60
      ? `${minutes}:${`${seconds % 60}`.padStart(2, '0')}`
      : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return (
    <span class={`countdown ${seconds < URGENT_SECONDS ? 'bad' : ''}`} role="timer" title="Then it is cancelled">
      <Icon name="clock" />
      {left} left
    </span>
  );
}

export function Outcome({ decision }: { decision: Decision | undefined }): VNode {
  const effect = decision?.effect ?? 'cancelled';
  return (
    <span class={`outcome ${effect}`}>
      <Icon name={EFFECT_ICONS[effect]} />
      <span>{decision ? line(describeOutcome(decision)) : 'No longer waiting'}</span>
    </span>
  );
}

function termsOf({ policy, quorum, electorate, veto }: PendingRequest): string {
  const terms = policy === 'consensus' ? `: ${quorum} of ${electorate.length} must agree` : '';
  return `${POLICIES[policy]}${terms}${veto && quorum > 1 ? ', and one rejection decides' : ''}`;
}

interface TallyProps {
  request: PendingRequest;
  /** Of the decision, once there is one. Nobody is awaited then. */
  finalVotes?: CastVote[] | undefined;
}

/** The terms of a request, who has voted and who is awaited. */
export function Tally({ request, finalVotes }: TallyProps): VNode {
  const me = voterIn(request, useAccount().onlookerIn(request.sessionId));
  const { options, rule, quorum, votesNeeded } = request;
  const votes = finalVotes ?? request.votes;
  const awaited = finalVotes ? [] : awaitedBy(request);
  const voter = (name: string, tone: string, verdict?: string): VNode => (
    <li key={name} class={`voter ${tone}`}>
      <Avatar name={name} />
      <span>
        {!verdict && 'Awaiting '}
        <b>{name !== me ? name : verdict ? 'You' : 'you'}</b> {verdict}
      </span>
    </li>
  );
  return (
    <div class="stack tally">
      <p class="terms">
        <span>{termsOf(request)}</span>
        {quorum > 1 && !finalVotes && <b role="status">{countOf(votesNeeded, 'more vote')} needed</b>}
      </p>
      {rule && (
        <p class="terms">
          <span>
            By <code>{line(rule)}</code>
          </span>
        </p>
      )}
      <ul class="voters" aria-label="Votes">
        {votes.map(({ voter: name, person, optionId, grant }) => {
          const option = options.find((candidate) => candidate.optionId === optionId);
          const verdict = `voted ${line(option?.name ?? optionId)}${grant ? ' for the session' : ''}`;
          return voter(name ?? person ?? 'anonymous', isRejection(option) ? 'rejected' : 'allowed', verdict);
        })}
        {awaited.slice(0, MAX_AWAITED_SHOWN).map((name) => voter(name, 'awaited'))}
        {awaited.length > MAX_AWAITED_SHOWN && <li class="muted">and {awaited.length - MAX_AWAITED_SHOWN} more</li>}
      </ul>
      {votes.map(
        ({ voter: name, person, comment }) =>
          comment && <Block key={name} kind="comment" value={`${name ?? person}: ${comment}`} exact />,
      )}
    </div>
  );
}
