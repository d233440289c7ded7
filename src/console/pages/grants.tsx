import type { VNode } from 'preact';
import { SessionLink } from '../requests/cards.tsx';
import { useAccount } from '../state/account.ts';
import { useAction, useQuery } from '../state/hooks.ts';
import { Empty, Page, Problem, Time } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';

const POLL_MS = 5000;

export function GrantsPage(): VNode {
  const account = useAccount();
  const { data, error, reload } = useQuery(() => account.api.listGrants(), [], POLL_MS);
  const revoking = useAction();
  const revoke = (grantId: string): Promise<void> =>
    revoking.run(() => account.api.revokeGrant({ grantId }).then(reload));
  return (
    <Page title="Grants" lead="What the agent may do again in a session, without a new vote.">
      <Problem error={revoking.error ?? error} />
      {data?.grants.length === 0 && (
        <Empty icon="grants" title="No grants">
          <p>Ask for one under “More options” when you allow a request.</p>
        </Empty>
      )}
      <ul class="card rows" aria-label="Grants">
        {data?.grants.map(({ grantId, sessionId, requestId, title, grantedBy, createdAt }) => (
          <li key={grantId} class="row">
            <div>
              <a href={`#/requests/${requestId}`}>
                <code>{line(title)}</code>
              </a>
              <p class="muted">
                By {grantedBy.join(', ')} · <Time at={createdAt} /> ·{' '}
                <SessionLink sessionId={sessionId} sessionName="its session" />
              </p>
            </div>
            {account.may('approver') && (
              <button type="button" class="small" onClick={() => revoke(grantId)}>
                Revoke
              </button>
            )}
          </li>
        ))}
      </ul>
    </Page>
  );
}
