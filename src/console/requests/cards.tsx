import type { ComponentChildren, VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { Answer } from '../../protocol/permissions.ts';
import { revealed } from '../../protocol/visible.ts';
import type { PendingRequest, Question } from '../../sdk/index.ts';
import { type Settled, useAccount } from '../state/account.ts';
import { submitting, useAction } from '../state/hooks.ts';
import { Icon, type IconName } from '../ui/icon.tsx';
import { ExternalLink } from '../ui/markdown.tsx';
import { Contained, Note, Problem } from '../ui/parts.tsx';
import { Block, Some } from '../ui/text.tsx';
import { Ballot } from './ballot.tsx';
import { Evidence, kindOf } from './evidence.tsx';
import { contentIn, SchemaFields } from './question-fields.tsx';
import { Countdown, Outcome, Tally } from './tally.tsx';

const MAX_CARDS = 30;

interface CardProps {
  icon: IconName;
  label: string;
  origin: ComponentChildren;
  deadline: number | null;
  children: ComponentChildren;
}

export function Card({ icon, label, origin, deadline, children }: CardProps): VNode {
  const id = useId();
  return (
    <article class="card request" aria-labelledby={id}>
      <div class="request-head">
        <span class="kind">
          <Icon name={icon} />
        </span>
        <h2 id={id}>{label}</h2>
        <Countdown deadline={deadline} />
        <p class="muted origin">{origin}</p>
      </div>
      <Contained>{children}</Contained>
    </article>
  );
}

const QUESTION = { icon: 'question', label: 'The agent asks' } as const;

/** `sessionName` is left out inside the session itself. */
type Placed<Props> = Props & { sessionName?: string | undefined };

export const SessionLink = ({ sessionId, sessionName }: Placed<{ sessionId: string }>): VNode | null =>
  sessionName ? <a href={`#/sessions/${encodeURIComponent(sessionId)}`}>{sessionName}</a> : null;

function RequestCard({
  request,
  settled,
  sessionName,
}: Placed<{ request: PendingRequest; settled?: Settled | undefined }>): VNode {
  const { toolCall, prompter, voters, sessionId, deadline, question } = request;
  const isMine = prompter === useAccount().onlookerIn(sessionId).publicClientId;
  // Until people are invited, the prompter is a client's id, which tells the one person here nothing.
  const who = voters === 'people' ? prompter : isMine ? 'you' : 'another client';
  const origin = (
    <>
      {prompter ? `Prompted by ${who}` : 'Asked by the agent'}
      {sessionName && ' in '}
      <SessionLink sessionId={sessionId} sessionName={sessionName} />
    </>
  );
  return (
    <Card {...(question ? QUESTION : kindOf(toolCall))} origin={origin} deadline={settled ? null : deadline}>
      {!question && <Evidence call={toolCall} />}
      {!question && <Tally request={request} finalVotes={settled && (settled.decision?.votes ?? request.votes)} />}
      {settled ? (
        <div class="verdict" role="status">
          <Outcome decision={settled.decision} />
        </div>
      ) : (
        <Ballot request={request} />
      )}
    </Card>
  );
}

function QuestionCard({ question, sessionName }: Placed<{ question: Question }>): VNode {
  const account = useAccount();
  const { busy, error, run } = useAction();
  const { questionId, sessionId, deadline } = question;
  const { message, requestedSchema: schema, url } = question.request;
  const answer = (reply: Answer): Promise<void> =>
    run(() =>
      account.clients.call(sessionId, (as) => account.api.answerQuestion({ sessionId, questionId, ...reply }, as)),
    );
  const disabled = busy || !account.online;
  return (
    <Card {...QUESTION} origin={<SessionLink sessionId={sessionId} sessionName={sessionName} />} deadline={deadline}>
      <Block value={message} kind="prose" exact />
      {typeof url === 'string' && <ExternalLink href={url}>{revealed(url)}</ExternalLink>}
      {account.may('requester') ? (
        <form
          class="stack"
          onSubmit={submitting((fields) =>
            answer({ action: 'accept', content: schema ? contentIn(fields, schema) : undefined }),
          )}
        >
          <SchemaFields schema={schema} />
          <div class="choices">
            <button type="submit" class="primary" disabled={disabled}>
              Answer
            </button>
            <button type="button" disabled={disabled} onClick={() => answer({ action: 'decline' })}>
              Decline
            </button>
          </div>
          <Problem error={error} />
        </form>
      ) : (
        <Note>You are a viewer, and answering takes the role requester.</Note>
      )}
    </Card>
  );
}

interface WaitingProps {
  matches?(id: string, sessionId: string): boolean;
  /** Settled requests that keep their place, to show how they ended. */
  lingering?: Settled[];
  nameOf?(sessionId: string): string;
}

/** Oldest first, so that a new card never pushes another aside. */
export function WaitingCards({ matches = () => true, lingering = [], nameOf }: WaitingProps): VNode {
  const { inbox, settled } = useAccount();
  const requests = [...lingering.map(({ request }) => request), ...inbox.requests.values()];
  const cards = [...requests, ...inbox.questions.values()]
    .sort((a, b) => a.issuedAt - b.issuedAt)
    .flatMap((waiting) => {
      const id = 'requestId' in waiting ? waiting.requestId : waiting.questionId;
      if (!matches(id, waiting.sessionId)) return [];
      const sessionName = nameOf?.(waiting.sessionId);
      return 'requestId' in waiting ? (
        <RequestCard key={id} request={waiting} settled={settled.get(id)} sessionName={sessionName} />
      ) : (
        <QuestionCard key={id} question={waiting} sessionName={sessionName} />
      );
    });
  return (
    <Some noun="request" limit={MAX_CARDS}>
      {cards}
    </Some>
  );
}
