import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { CONSOLE_KEY_HEADER } from '../../protocol/console.ts';
import { useAccount } from '../state/account.ts';
import { signOut } from '../state/credential.ts';
import { useAction, useQuery } from '../state/hooks.ts';
import { isPushOn, turnPushOff, turnPushOn, whyNoPush } from '../state/push.ts';
import { chooseTheme, currentTheme, THEMES } from '../state/theme.ts';
import { Confirmed, optionsOf, Page, Problem } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';

function Notifications(): VNode {
  const account = useAccount();
  const { data: isOn = false, reload } = useQuery(() => isPushOn(account), []);
  const { busy, error, run } = useAction();
  const obstacle = account.may('requester') ? whyNoPush() : 'A viewer decides nothing, and so is not notified.';
  return (
    <li class="row">
      <div>
        <b>Notifications</b>
        <p class="muted">{obstacle ?? 'Be told on this device when something waits for you.'}</p>
      </div>
      <button
        type="button"
        class="switch"
        role="switch"
        aria-label="Notifications"
        aria-checked={isOn}
        aria-disabled={busy}
        disabled={obstacle !== undefined}
        onClick={() => run(() => (isOn ? turnPushOff : turnPushOn)(account).then(reload))}
      />
      <Problem error={error} />
    </li>
  );
}

function Reload(): VNode {
  const account = useAccount();
  const { busy, error, run } = useAction();
  const [report, setReport] = useState<string>();
  async function reload(): Promise<void> {
    setReport(undefined);
    const { warnings } = await account.api.reloadSettings();
    await account.refresh();
    setReport(['Reloaded.', ...warnings].join(' '));
  }
  return (
    <li class="row">
      <div>
        <b>Settings file</b>
        <p class="muted" role="status">
          {report ?? 'Open requests keep the terms that they were asked under.'}
        </p>
      </div>
      <button type="button" class="small" disabled={busy} onClick={() => run(reload)}>
        Reload
      </button>
      <Problem error={error} />
    </li>
  );
}

export function SettingsPage(): VNode {
  const account = useAccount();
  useQuery(() => account.refresh(), []);
  const { me, capabilities, headers } = account;
  const facts = {
    Workspace: account.workspace ?? 'each node has its own',
    Agent: capabilities.agent.name,
    Policy: capabilities.policy.permission,
    Voters: me.voters === 'people' ? 'each person is one' : 'each attached client is one',
    Version: capabilities.version,
  };
  return (
    <Page title="Settings">
      <div class="stack">
        <h2 class="section">This device</h2>
        <ul class="card rows">
          <Notifications />
          <li>
            <label class="row">
              <b class="grow">Theme</b>
              <select value={currentTheme()} onChange={(event) => chooseTheme(event.currentTarget.value)}>
                {optionsOf(THEMES)}
              </select>
            </label>
          </li>
          <li class="row">
            <div>
              <b>Signed in as {me.name}</b>
              <p class="muted">Role: {me.role}</p>
            </div>
            {CONSOLE_KEY_HEADER in headers && (
              <Confirmed question="Sign out? To come back you will need a new link." action={signOut}>
                Sign out
              </Confirmed>
            )}
          </li>
        </ul>
      </div>
      <div class="stack">
        <h2 class="section">The daemon</h2>
        <ul class="card rows">
          {Object.entries(facts).map(([label, fact]) => (
            <li key={label} class="row fact">
              <b>{label}</b>
              <span class="muted">{line(fact)}</span>
            </li>
          ))}
          {account.may('owner') && <Reload />}
        </ul>
      </div>
    </Page>
  );
}
