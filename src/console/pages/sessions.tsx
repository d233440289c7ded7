import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { NodeSummary } from '../../protocol/operations/fleet.ts';
import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import { titleOf } from '../session/title.ts';
import { useAccount } from '../state/account.ts';
import { useAction, useQuery } from '../state/hooks.ts';
import { Icon } from '../ui/icon.tsx';
import { Empty, Page, Pager, Problem, Time } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';

const PAGE_SIZE = 100;
const POLL_MS = 5000;

function SessionRow({ session }: { session: SessionSummary }): VNode {
  const { sessionId, createdBy, updatedAt, shared, closed, node, hasActivePrompt, isWaitingForPermission } = session;
  return (
    <li>
      <a class="row" href={`#/sessions/${encodeURIComponent(sessionId)}`}>
        <div>
          <b class="headline">{titleOf(session)}</b>
          <p class="muted">
            {shared ? 'Shared' : `Started by ${createdBy}`}
            {node && ` on ${node}`} · <Time at={updatedAt} />
          </p>
        </div>
        {isWaitingForPermission && <span class="tag warn">waiting</span>}
        {hasActivePrompt && !isWaitingForPermission && <span class="tag good">working</span>}
        {closed && <span class="tag">closed</span>}
      </a>
    </li>
  );
}

function Nodes({ nodes, onStart }: { nodes: NodeSummary[]; onStart: ((node: string) => void) | undefined }): VNode {
  return (
    <div class="stack">
      <h2 class="section">Nodes</h2>
      <ul class="card rows">
        {nodes.map(({ name, up, workspace, agent, lastSeenAt }) => (
          <li key={name} class="row">
            <div>
              <b>{name}</b> <span class={`tag ${up ? 'good' : 'bad'}`}>{up ? 'up' : 'down'}</span>
              <p class="muted">
                {line(agent)} in {line(workspace)}
                {!up && ' · last seen '}
                {!up && <Time at={lastSeenAt} />}
              </p>
            </div>
            {up && onStart && (
              <button type="button" class="small" onClick={() => onStart(name)}>
                New session<span class="offscreen"> on {name}</span>
              </button>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}

export function SessionsPage(): VNode {
  const account = useAccount();
  const { api, clients, waitingCount } = account;
  const [cursor, setCursor] = useState<number>();
  const { data, error } = useQuery(
    () => api.listSessions({ size: PAGE_SIZE, cursor }),
    [cursor, waitingCount],
    POLL_MS,
  );
  const { data: { nodes } = { nodes: [] } } = useQuery(() => api.listNodes(), [], POLL_MS);
  const starting = useAction();
  const mayStart = account.may('requester');

  const start = (sessionScope: 'single' | 'thread', node?: string): Promise<void> =>
    starting.run(async () => {
      const shared = data?.sessions.find((session) => session.shared && !session.closed);
      const clientId = sessionScope === 'single' && shared ? clients.on(shared.sessionId)?.clientId : undefined;
      const attachment = await api.createSession({ sessionScope, node }, { clientId });
      await clients.remember(attachment);
      location.hash = `#/sessions/${encodeURIComponent(attachment.sessionId)}`;
    });

  const actions = (
    <div class="cluster">
      <button type="button" disabled={starting.busy || !data} onClick={() => start('single')}>
        Shared session
      </button>
      {mayStart && (
        <button type="button" class="primary" disabled={starting.busy} onClick={() => start('thread')}>
          <Icon name="plus" />
          New session
        </button>
      )}
    </div>
  );
  return (
    <Page title="Sessions" actions={actions}>
      <Problem error={starting.error ?? error} />
      {nodes.length > 0 && <Nodes nodes={nodes} onStart={mayStart ? (node) => start('thread', node) : undefined} />}
      {nodes.length > 0 && <h2 class="section">Sessions</h2>}
      {data?.sessions.length === 0 && (
        <Empty icon="sessions" title="No sessions yet">
          <p>The shared session is the one that editors and terminals join. A new session starts with a clean slate.</p>
        </Empty>
      )}
      <ul class="card rows" aria-label="Sessions">
        {data?.sessions.map((session) => (
          <SessionRow key={session.sessionId} session={session} />
        ))}
      </ul>
      <Pager cursor={cursor} next={data?.nextCursor} onMove={setCursor} />
    </Page>
  );
}
