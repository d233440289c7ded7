import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Role } from '../protocol/roles.ts';
import { AuditPage } from './pages/audit.tsx';
import { GrantsPage } from './pages/grants.tsx';
import { InboxPage, RequestPage } from './pages/inbox.tsx';
import { PeoplePage } from './pages/people.tsx';
import { SessionsPage } from './pages/sessions.tsx';
import { SettingsPage } from './pages/settings.tsx';
import { SessionPage } from './session/page.tsx';
import { useAccount } from './state/account.ts';
import { useRoute } from './state/hooks.ts';
import { dismissStale, renewPush } from './state/push.ts';
import { Brand, Icon, type IconName } from './ui/icon.tsx';
import { Avatar, Contained } from './ui/parts.tsx';
import { countOf } from './ui/text.tsx';

interface Section {
  name: IconName;
  label: string;
  role: Role;
  Page(): VNode;
}

const INBOX: Section = { name: 'inbox', label: 'Inbox', role: 'viewer', Page: InboxPage };
const SECTIONS: Section[] = [
  INBOX,
  { name: 'sessions', label: 'Sessions', role: 'viewer', Page: SessionsPage },
  { name: 'audit', label: 'Audit', role: 'approver', Page: AuditPage },
  { name: 'people', label: 'People', role: 'owner', Page: PeoplePage },
  { name: 'grants', label: 'Grants', role: 'viewer', Page: GrantsPage },
  { name: 'settings', label: 'Settings', role: 'viewer', Page: SettingsPage },
];

export function Connection(): VNode {
  const { connection } = useAccount();
  return (
    <div class="connection" role="status">
      {connection === 'reconnecting' && <p>Reconnecting. What you see may be out of date, so voting is paused.</p>}
    </div>
  );
}

export function Shell(): VNode {
  const account = useAccount();
  const [name, id] = useRoute();
  const main = useRef<HTMLElement>(null);
  const { me, waitingCount, online } = account;
  const sections = SECTIONS.filter(({ role }) => account.may(role));
  const current = sections.find((section) => section.name === name) ?? INBOX;

  useEffect(() => {
    document.title = `${waitingCount > 0 ? `(${waitingCount}) ` : ''}${current.label} · Assent`;
    if (online) dismissStale(account).catch(() => {});
  }, [waitingCount, current, online]);
  useEffect(() => void renewPush(account).catch(() => {}), [account]);
  // Keyboard and screen reader go on from the new page, not from the link that led to it.
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.querySelector('h1')?.focus();
  }, [name, id]);

  function page(): VNode {
    if (id && name === 'sessions') return <SessionPage sessionId={id} />;
    return id && name === 'requests' ? <RequestPage id={id} /> : <current.Page />;
  }

  return (
    <div class="shell">
      <nav aria-label="Main">
        <Brand />
        {sections.map((section) => (
          <a key={section.name} href={`#/${section.name}`} aria-current={section === current ? 'page' : undefined}>
            <Icon name={section.name} />
            {section.label}
            {section === INBOX && waitingCount > 0 && <span class="badge">{waitingCount}</span>}
          </a>
        ))}
        <div class="identity">
          <Avatar name={me.name} />
          <div>
            <b>{me.name}</b>
            <p class={`link-state ${online ? 'up' : ''}`}>{online ? 'Connected' : 'Connecting'}</p>
          </div>
        </div>
      </nav>
      <main ref={main}>
        <Connection />
        <p class="offscreen" role="status">
          {waitingCount > 0 && `${countOf(waitingCount, 'request')} waiting`}
        </p>
        <Contained key={`${name}/${id}`}>{page()}</Contained>
      </main>
    </div>
  );
}
