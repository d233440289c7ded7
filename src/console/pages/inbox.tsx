import type { VNode } from 'preact';
import { headlineOf } from '../../protocol/tool-call.ts';
import { Card, SessionLink, WaitingCards } from '../requests/cards.tsx';
import { Evidence, kindOf } from '../requests/evidence.tsx';
import { PushOffer } from '../requests/push-offer.tsx';
import { Outcome } from '../requests/tally.tsx';
import { useSessionTitles } from '../session/title.ts';
import { useAccount } from '../state/account.ts';
import { useQuery, useTick } from '../state/hooks.ts';
import { findInAudit } from '../state/outcome.ts';
import { Empty, Page, Problem } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';

/** How long a settled card keeps its place, so that whoever was about to vote sees what happened. */
const LINGER_MS = 4000;

export function InboxList(): VNode {
  const account = useAccount();
  const nameOf = useSessionTitles();
  useTick(1000);
  const settled = [...account.settled.values()];
  const lingering = settled.filter(({ noticedAt }) => Date.now() - noticedAt < LINGER_MS);
  const earlier = settled.filter((entry) => !lingering.includes(entry)).reverse();
  return (
    <>
      <WaitingCards lingering={lingering} nameOf={nameOf} />
      {account.online && account.waitingCount + lingering.length === 0 && (
        <Empty icon="check" title="Nothing is waiting">
          <p>When the agent asks to do something, it appears here.</p>
          <a href="#/sessions">Go to the sessions</a>
        </Empty>
      )}
      {earlier.length > 0 && (
        <div class="stack">
          <h2 class="section">Recently decided</h2>
          <ul class="card rows">
            {earlier.map(({ request: { requestId, toolCall }, decision }) => (
              <li key={requestId}>
                <a class="row" href={`#/requests/${requestId}`}>
                  <code class="headline">{line(headlineOf(toolCall))}</code>
                  <Outcome decision={decision} />
                </a>
              </li>
            ))}
          </ul>
        </div>
      )}
    </>
  );
}

export function InboxPage(): VNode {
  return (
    <Page title="Inbox" lead="What the agent is waiting to do, across all sessions.">
      <InboxList />
      <PushOffer />
    </Page>
  );
}

/** A request that ended before this tab saw it. Only approvers may read how. */
function EndedRequest({ requestId }: { requestId: string }): VNode | null {
  const account = useAccount();
  const mayKnow = account.may('approver');
  const { data, error } = useQuery(async () => (mayKnow ? findInAudit(account.api, requestId) : null), [requestId]);
  if (data === undefined) return <Problem error={error} />;
  if (!data?.decision) {
    return (
      <Empty icon="minus" title="This is not waiting">
        <p>It has been decided or answered, or the link is wrong. Its session shows how it ended.</p>
      </Empty>
    );
  }
  const { toolCall = {}, decision } = data;
  const origin = <SessionLink sessionId={decision.sessionId} sessionName="Open its session" />;
  return (
    <Card {...kindOf(toolCall)} origin={origin} deadline={null}>
      <Evidence call={toolCall} />
      <div class="verdict">
        <Outcome decision={decision} />
      </div>
    </Card>
  );
}

/** Where a notification leads. */
export function RequestPage({ id }: { id: string }): VNode {
  const { inbox, settled, online } = useAccount();
  const nameOf = useSessionTitles();
  const isKnown = inbox.requests.has(id) || inbox.questions.has(id) || settled.has(id);
  const toInbox = (
    <a class="button" href="#/">
      Open the inbox
    </a>
  );
  return (
    <Page title="Request" actions={toInbox}>
      <WaitingCards matches={(other) => other === id} lingering={[...settled.values()]} nameOf={nameOf} />
      {!isKnown && online && <EndedRequest requestId={id} />}
    </Page>
  );
}
