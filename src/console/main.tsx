import { render, type VNode } from 'preact';
import { Demo } from './demo.tsx';
import { Doorstep, SignIn } from './pages/sign-in.tsx';
import { Shell } from './shell.tsx';
import { type Account, AccountContext } from './state/account.ts';
import { KEY_ITEM } from './state/credential.ts';
import { type Entry, enter, takeLink } from './state/entry.ts';
import { useLifetime } from './state/hooks.ts';
import { useObserved } from './state/observable.ts';
import { applyTheme } from './state/theme.ts';
import { Problem } from './ui/parts.tsx';

const RETRY_MS = 3000;

function SignedIn({ account, second }: { account: Account; second?: Account | undefined }): VNode {
  const { refusal } = useObserved(account);
  useLifetime((lifetime) => {
    account.run(lifetime);
    second?.run(lifetime);
  }, []);
  if (refusal) return <SignIn error={new Error('This device has been signed out or revoked.')} onLink={start} />;
  return (
    <AccountContext.Provider value={account}>{second ? <Demo second={second} /> : <Shell />}</AccountContext.Provider>
  );
}

function screenFor(entry: Entry, link: string | undefined): VNode {
  switch (entry.state) {
    case 'signed in':
      return <SignedIn key={entry.account} account={entry.account} second={entry.second} />;
    case 'signed out':
      return <SignIn error={entry.error} onLink={start} />;
    case 'unreachable':
      return (
        <Doorstep title="Waiting for the daemon">
          <Problem error={entry.error} />
        </Doorstep>
      );
    case 'torn':
      return (
        <Doorstep title={`This link is for ${entry.invited}`}>
          <p class="muted">
            This browser is signed in as {entry.current}. The link works once, so leave it unused if it is meant for
            someone else.
          </p>
          <button type="button" class="primary" onClick={() => start()}>
            Stay signed in as {entry.current}
          </button>
          <button type="button" onClick={() => start(link, true)}>
            Sign in as {entry.invited}
          </button>
        </Doorstep>
      );
  }
}

let retry: ReturnType<typeof setTimeout> | undefined;

async function start(link?: string, replace?: boolean): Promise<void> {
  clearTimeout(retry);
  const entry = await enter(link, replace);
  if (entry.state === 'unreachable') retry = setTimeout(() => start(link, replace), RETRY_MS);
  render(screenFor(entry, link), document.body);
}

addEventListener('hashchange', () => {
  const link = takeLink();
  if (link) void start(link);
});
// Another tab has paired or signed out, which changes the cookie for this one too.
addEventListener('storage', ({ key }) => key === KEY_ITEM && start());
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', applyTheme);

applyTheme();
void start(takeLink());
