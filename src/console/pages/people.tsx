import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { encode } from 'uqr';
import type { PersonSummary } from '../../protocol/operations/people.ts';
import { INVITABLE_ROLES, OWNER } from '../../protocol/roles.ts';
import type { Input, Output } from '../../sdk/index.ts';
import { useAccount } from '../state/account.ts';
import { submitting, useAction, useQuery } from '../state/hooks.ts';
import { Avatar, Confirmed, Field, Note, optionsOf, Page, Problem, Time } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';

const POLL_MS = 5000;

function QrCode({ text }: { text: string }): VNode {
  const { data, size } = encode(text, { border: 3 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : '')));
  return (
    <svg class="qr" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="The link as a QR code">
      <path d={squares.join('')} />
    </svg>
  );
}

function Invitation({ name, link, expiresAt }: Output<'invite'>): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState(false);
  useEffect(() => field.current?.focus(), []);
  const isLocal = /^https?:\/\/(localhost|127\.|\[::1\])/.test(link);
  return (
    <div class="card invitation">
      {!isLocal && <QrCode text={link} />}
      <div class="stack">
        <Field label={`Link for ${name}`}>
          <input ref={field} class="mono" readOnly value={link} onFocus={(event) => event.currentTarget.select()} />
        </Field>
        <p class="muted">
          It signs one device in as {name}, until <Time at={expiresAt} />. It is shown only now.
        </p>
        {isLocal && (
          <Note tone="warn">
            This address works only on the daemon’s machine. For other devices, set{' '}
            <code class="flag">--public-url</code>.
          </Note>
        )}
        {isSecureContext && (
          <div>
            <button type="button" onClick={() => navigator.clipboard.writeText(link).then(() => setCopied(true))}>
              {copied ? 'Copied' : 'Copy link'}
            </button>
          </div>
        )}
      </div>
    </div>
  );
}

interface PersonProps {
  person: PersonSummary;
  onInvite(): void;
  onChange(): Promise<void>;
}

function Person({ person: { name, role, devices, invitations }, onInvite, onChange }: PersonProps): VNode {
  const { api, me } = useAccount();
  return (
    <ul class="card rows" aria-label={name}>
      <li class="row">
        <Avatar name={name} />
        <div>
          <b>{name}</b> {name !== OWNER && <span class="tag">{role}</span>}
        </div>
        <button type="button" class="small" onClick={onInvite}>
          Add device
        </button>
        {name !== OWNER && (
          <Confirmed
            question={`Revoke ${name}? Their devices, links and open votes stop counting at once.`}
            action={() => api.revokePerson({ name }).then(onChange)}
          >
            Revoke
          </Confirmed>
        )}
      </li>
      {devices.map(({ deviceId, label, createdAt }) => (
        <li key={deviceId} class="row device">
          <div>
            {line(label)} {deviceId === me.deviceId && <span class="tag good">this device</span>}
            <p class="muted">
              Paired <Time at={createdAt} />
            </p>
          </div>
          <Confirmed
            question={`Revoke ${name}’s device “${line(label)}”?`}
            action={() => api.revokeDevice({ name, deviceId }).then(onChange)}
          >
            Revoke device
          </Confirmed>
        </li>
      ))}
      {invitations.map(({ linkId, expiresAt }) => (
        <li key={linkId} class="row device">
          <div>
            Unused link
            <p class="muted">
              Works until <Time at={expiresAt} />
            </p>
          </div>
          <Confirmed
            question={`Withdraw this link for ${name}?`}
            action={() => api.revokeDevice({ name, deviceId: linkId }).then(onChange)}
          >
            Withdraw
          </Confirmed>
        </li>
      ))}
    </ul>
  );
}

export function PeoplePage(): VNode {
  const account = useAccount();
  const { data, error, reload } = useQuery(() => account.api.listPeople(), [], POLL_MS);
  useQuery(() => account.refresh(), [data?.people.length]);
  const [invitation, setInvitation] = useState<Output<'invite'>>();
  const inviting = useAction();
  // A link that was used or withdrawn leaves the screen.
  const isLive = data?.people.some(({ invitations }) =>
    invitations.some(({ linkId }) => linkId === invitation?.linkId),
  );

  const invite = (input: Input<'invite'>, form?: HTMLFormElement): Promise<void> =>
    inviting.run(async () => {
      setInvitation(await account.api.invite(input));
      form?.reset();
      await reload();
    });
  const onSubmit = submitting((fields, form) =>
    invite({ name: `${fields.get('name')}`.trim(), role: fields.get('role') as Input<'invite'>['role'] }, form),
  );

  return (
    <Page title="People" lead="Viewers watch, requesters also prompt, and approvers also vote.">
      <form class="filters invite" aria-label="Invite someone" onSubmit={onSubmit}>
        <Field label="Name">
          <input name="name" required maxLength={64} autocomplete="off" autocapitalize="off" />
        </Field>
        <Field label="Role">
          <select name="role">{optionsOf(INVITABLE_ROLES.toReversed())}</select>
        </Field>
        <button type="submit" class="primary" disabled={inviting.busy}>
          Invite
        </button>
      </form>
      {account.me.voters === 'clients' && (
        <Note>So far each attached client is one voter. From the first invitation on, each person is, for good.</Note>
      )}
      <Problem error={inviting.error ?? error} />
      {invitation && isLive && <Invitation key={invitation.code} {...invitation} />}
      {data?.people.map((person) => (
        <Person key={person.name} person={person} onInvite={() => invite({ name: person.name })} onChange={reload} />
      ))}
    </Page>
  );
}
