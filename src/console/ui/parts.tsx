import type { ComponentChildren, VNode } from 'preact';
import { useErrorBoundary, useState } from 'preact/hooks';
import { messageOf } from '../../protocol/errors.ts';
import { visible } from '../../protocol/visible.ts';
import { useAction } from '../state/hooks.ts';
import { Icon, type IconName } from './icon.tsx';

type Parent<Props = unknown> = Props & { children?: ComponentChildren };

/** The golden angle, which keeps the colours of similar names far apart. */
const HUE_STEP = 137;

export function Page({
  title,
  lead,
  actions,
  children,
}: Parent<{ title: string; lead?: string; actions?: ComponentChildren }>): VNode {
  return (
    <div class="scroller" data-scroller>
      <div class="page">
        <div class="page-head">
          <div>
            <h1 tabIndex={-1}>{title}</h1>
            {lead && <p class="muted">{lead}</p>}
          </div>
          {actions}
        </div>
        {children}
      </div>
    </div>
  );
}

export function Empty({ icon, title, children }: Parent<{ icon: IconName; title: string }>): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Note({ tone = 'plain', children }: Parent<{ tone?: 'plain' | 'warn' | 'bad' }>): VNode {
  return (
    <p class={`note ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      {tone !== 'plain' && <Icon name="warning" />}
      <span>{children}</span>
    </p>
  );
}

export const Problem = ({ error }: { error: unknown }): VNode | null =>
  error ? <Note tone="bad">{visible(messageOf(error))}</Note> : null;

export function Avatar({ name }: { name: string }): VNode {
  const hue = [...name].reduce((sum, character) => sum + character.charCodeAt(0), 0) * HUE_STEP;
  return <span class="avatar" style={{ '--hue': `${hue % 360}` }} data-initial={name.slice(0, 1)} aria-hidden="true" />;
}

export function Time({ at }: { at: number | string }): VNode {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? {} : ({ day: 'numeric', month: 'short' } as const);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {date.toLocaleString([], { ...day, hour: 'numeric', minute: '2-digit' })}
    </time>
  );
}

/** Its content is drawn only while it is open. */
export function Fold({
  summary,
  kind = '',
  open = false,
  children,
}: Parent<{ summary: ComponentChildren; kind?: string; open?: boolean }>): VNode {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? open;
  return (
    <details
      class={`fold ${kind}`}
      open={isOpen}
      onToggle={({ currentTarget }) => currentTarget.open !== isOpen && setChoice(currentTarget.open)}
    >
      <summary>{summary}</summary>
      {isOpen && <div class="stack">{children}</div>}
    </details>
  );
}

/** A button for what cannot be undone. */
export function Confirmed({
  question,
  action,
  children,
}: Parent<{ question: string; action(): Promise<unknown> }>): VNode {
  const { busy, error, run } = useAction();
  return (
    <>
      <button type="button" class="small" disabled={busy} onClick={() => confirm(question) && run(action)}>
        {children}
      </button>
      <Problem error={error} />
    </>
  );
}

export function Field({ label, children }: Parent<{ label: string }>): VNode {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

export const optionsOf = (values: readonly string[]): VNode[] =>
  values.map((value) => (
    <option key={value} value={value}>
      {value.replaceAll('_', ' ')}
    </option>
  ));

/** Keeps one thing that cannot be drawn from taking the rest of the page with it. */
export function Contained({ children }: Parent): ComponentChildren {
  const [error] = useErrorBoundary();
  return error ? <Note tone="bad">This cannot be shown: {visible(messageOf(error))}</Note> : children;
}

interface PagerProps {
  cursor: number | undefined;
  next: number | string | undefined;
  onMove(cursor: number | undefined): void;
}

/** For a list that starts with the newest. */
export function Pager({ cursor, next, onMove }: PagerProps): VNode {
  return (
    <div class="cluster">
      {cursor !== undefined && (
        <button type="button" onClick={() => onMove(undefined)}>
          Newest
        </button>
      )}
      {next !== undefined && (
        <button type="button" onClick={() => onMove(Number(next))}>
          Older
        </button>
      )}
    </div>
  );
}
