import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { InboxList } from './pages/inbox.tsx';
import { Connection, Shell } from './shell.tsx';
import { type Account, AccountContext, useAccount } from './state/account.ts';
import { Avatar } from './ui/parts.tsx';

function hintFor({ inbox, me, settled }: Account, other: string): string {
  const [request] = inbox.requests.values();
  if (!request)
    return settled.size > 0
      ? 'Decided, and on record under Audit. Send a prompt to go again.'
      : 'Send any prompt in a session.';
  const [vote, second] = request.votes;
  if (second) return 'The votes differ, so the agent waits. Either of you can change sides.';
  if (vote) return `One vote is not enough. Now vote as ${vote.voter === other ? me.name : other}.`;
  return `The agent needs two people to agree. Vote as ${me.name}, then as ${other}.`;
}

/** The console, and beside it a second person's inbox. Each has a credential of their own on the real daemon. */
export function Demo({ second }: { second: Account }): VNode {
  const first = useAccount();
  const [shown, setShown] = useState(first);
  return (
    <div class={`demo ${shown === first ? 'shows-first' : 'shows-second'}`}>
      <header class="demo-bar">
        <span class="tag">Demo</span>
        <p role="status">{hintFor(first, second.me.name)}</p>
        <div class="seats">
          {[first, second].map((account) => (
            <button
              key={account.me.name}
              type="button"
              class="small"
              aria-pressed={shown === account}
              onClick={() => setShown(account)}
            >
              As {account.me.name}
            </button>
          ))}
        </div>
      </header>
      <Shell />
      <AccountContext.Provider value={second}>
        <aside class="phone" aria-label={`${second.me.name}’s phone`}>
          <p class="phone-head">
            <Avatar name={second.me.name} />
            <b>{second.me.name}’s phone</b>
          </p>
          <Connection />
          <div class="scroller" data-scroller>
            <div class="page">
              <InboxList />
            </div>
          </div>
        </aside>
      </AccountContext.Provider>
    </div>
  );
}
