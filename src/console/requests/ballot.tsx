import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { voterIn, whyCannotVote } from '../../protocol/explain.ts';
import { MAX_COMMENT_LENGTH } from '../../protocol/limits.ts';
import { allowOnce, isRejection } from '../../protocol/options.ts';
import type { Outcome, PermissionOption } from '../../protocol/permissions.ts';
import type { PendingRequest } from '../../sdk/index.ts';
import { useAccount } from '../state/account.ts';
import { hasCode } from '../state/foreground.ts';
import { useAction } from '../state/hooks.ts';
import { Icon } from '../ui/icon.tsx';
import { Field, Fold, Note, Problem } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';
import { answersIn, InlineQuestions } from './question-fields.tsx';
import { useSteady } from './steady.ts';

const MOVED = 'This card had just moved, so that press did not count. Check it and press again.';
const UNCONFIRMED = 'The daemon did not confirm your vote. If it arrived, it will show here.';

/** The agent names its options, so the kind, which is what the daemon goes by, is spelled out where the name hides it. */
function labelOf({ optionId, name, kind }: PermissionOption): string {
  const label = line(name ?? optionId);
  const saysNo = /^(reject|deny|decline|no|don.t|do not|cancel)\b/i.test(label);
  return saysNo && !isRejection({ optionId, kind }) ? `${label} (this allows it)` : label;
}

/** My vote on a request. What it shows as cast comes from the daemon, never from the press. */
export function Ballot({ request }: { request: PendingRequest }): VNode {
  const account = useAccount();
  const { ref, steady, isSteady } = useSteady<HTMLDivElement>();
  const questions = useRef<HTMLFormElement>(null);
  const { busy, error, run } = useAction();
  const [comment, setComment] = useState('');
  const [wantsGrant, setWantsGrant] = useState(false);
  const { requestId, sessionId, options, votes, grantable, question, toolCall } = request;
  const me = account.onlookerIn(sessionId);
  const obstacle = whyCannotVote(request, me);
  const mine = votes.find(({ voter }) => voter !== undefined && voter === voterIn(request, me));
  const main = allowOnce(options);

  async function cast(outcome: Outcome, grant = false): Promise<void> {
    const answers = questions.current ? answersIn(new FormData(questions.current)) : undefined;
    const vote = {
      sessionId,
      requestId,
      outcome,
      answers,
      comment: comment.trim() || undefined,
      grant: grant || undefined,
    };
    try {
      await account.clients.call(sessionId, (as) => account.api.vote(vote, as));
    } catch (failure) {
      throw hasCode(failure, 'unreachable') ? new Error(UNCONFIRMED) : failure;
    }
  }

  async function choose(option: PermissionOption): Promise<void> {
    if (!isSteady()) throw new Error(MOVED);
    await cast({ outcome: 'selected', optionId: option.optionId }, wantsGrant && option === main);
  }

  const cancel = account.may('requester') && (
    <button
      type="button"
      class="small"
      disabled={!account.online}
      onClick={() => run(() => cast({ outcome: 'cancelled' }))}
    >
      Cancel the request
    </button>
  );
  if (obstacle) {
    return (
      <div class="stack">
        <Note>{obstacle}</Note>
        {cancel && <div>{cancel}</div>}
        <Problem error={error} />
      </div>
    );
  }
  return (
    <div class="stack">
      {question && (
        <form ref={questions} class="stack" onSubmit={(event) => event.preventDefault()}>
          <InlineQuestions call={toolCall} />
        </form>
      )}
      <div class="choices" ref={ref}>
        {options.map((option) => (
          <button
            key={option.optionId}
            type="button"
            class={isRejection(option) ? 'danger' : option === main ? 'primary' : ''}
            aria-pressed={mine?.optionId === option.optionId}
            aria-disabled={busy || !steady}
            disabled={!account.online}
            onClick={() => run(() => choose(option))}
          >
            {mine?.optionId === option.optionId && <Icon name="check" />}
            {labelOf(option)}
            {wantsGrant && option === main && ' for the session'}
          </button>
        ))}
      </div>
      <Problem error={error} />
      <div class="ballot-foot">
        <Fold summary="More options">
          <Field label="Comment, sent with your vote">
            <input
              value={comment}
              maxLength={MAX_COMMENT_LENGTH}
              onInput={(event) => setComment(event.currentTarget.value)}
            />
          </Field>
          {grantable && (
            <label class="check">
              <input type="checkbox" checked={wantsGrant} onChange={() => setWantsGrant(!wantsGrant)} />
              Also allow exactly this again in this session
            </label>
          )}
          <div>{cancel}</div>
        </Fold>
        <span class="muted" role="status">
          {busy ? 'Sending…' : mine && 'Vote recorded. You can change it.'}
        </span>
      </div>
    </div>
  );
}
