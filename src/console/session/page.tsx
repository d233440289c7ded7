import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { WaitingCards } from '../requests/cards.tsx';
import { useAccount } from '../state/account.ts';
import { useAction, useLifetime } from '../state/hooks.ts';
import { LiveSession } from '../state/live-session.ts';
import { useObserved } from '../state/observable.ts';
import { Icon } from '../ui/icon.tsx';
import { Avatar, Confirmed, Note, Problem } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';
import { Composer } from './composer.tsx';
import { titleOf } from './title.ts';
import { Transcript } from './transcript.tsx';

const MAX_FACES = 4;

function Presence({ session }: { session: LiveSession }): VNode {
  const connected = session.status?.clients.filter((client) => client.connected) ?? [];
  const names = [...new Set(connected.map(({ person }) => person))];
  return (
    <p class="presence muted">
      {names.slice(0, MAX_FACES).map((name) => (
        <Avatar key={name} name={name} />
      ))}
      <span>
        {session.closed ? 'Closed' : names.length > 0 && `Here: ${names.join(', ')}`}
        {session.status?.node && ` · on ${session.status.node}`}
      </span>
    </p>
  );
}

function Footer({ session, onReopened }: { session: LiveSession; onReopened(): void }): VNode | null {
  const account = useAccount();
  const { error, run } = useAction();
  if (!session.loaded) return null;
  if (!account.may('requester')) return <Note>You are a viewer: you can follow this session, but not prompt.</Note>;
  if (!session.closed) return <Composer session={session} />;
  return (
    <>
      <Problem error={error} />
      <button type="button" onClick={() => run(() => account.clients.attach(session.sessionId).then(onReopened))}>
        Reopen this session
      </button>
    </>
  );
}

export function SessionPage({ sessionId }: { sessionId: string }): VNode {
  const account = useAccount();
  const session = useObserved(useMemo(() => new LiveSession(account, sessionId), [account, sessionId]));
  const [reopenings, setReopenings] = useState(0);
  // A session that could not be reached is tried again when the inbox gets through.
  const isDown = account.connection === 'reconnecting';
  useLifetime((lifetime) => isDown || session.run(lifetime), [session, reopenings, isDown]);

  const { status, view, closed } = session;
  const firstPrompt = session.hasEarlier ? undefined : view.items.find((item) => item.kind === 'prompt');
  const isMine = status && !status.shared && status.createdBy === account.me.name;
  const close = (): Promise<void> =>
    account.clients.call(sessionId, (as) => account.api.closeSession({ sessionId }, as));
  return (
    <div class="session">
      <div class="session-head">
        <a class="button small quiet" href="#/sessions" aria-label="All sessions">
          <Icon name="back" />
        </a>
        <div>
          <h1 tabIndex={-1}>{titleOf({ ...status, displayName: status?.displayName ?? firstPrompt?.text })}</h1>
          <Presence session={session} />
        </div>
        {status && !closed && account.may(isMine ? 'requester' : 'approver') && (
          <Confirmed question="Close this session for everyone? Its history is kept." action={close}>
            Close
          </Confirmed>
        )}
      </div>
      <Transcript session={session} />
      <div class="dock scroller" data-scroller>
        <div class="column">
          <WaitingCards matches={(_, home) => home === sessionId} />
        </div>
      </div>
      <div class="session-foot column">
        {!isDown && <Problem error={session.error} />}
        {view.queue.length > 0 && (
          <ol class="queue" aria-label="Queued prompts">
            {view.queue.map(({ promptId, person, text }) => (
              <li key={promptId}>
                <span class="tag">queued</span> <b>{person}</b> {line(text)}
              </li>
            ))}
          </ol>
        )}
        <Footer session={session} onReopened={() => setReopenings(reopenings + 1)} />
      </div>
    </div>
  );
}
