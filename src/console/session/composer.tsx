import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Choice } from '../../protocol/operations/sessions.ts';
import type { CallOptions } from '../../sdk/index.ts';
import { useAccount } from '../state/account.ts';
import { hasCode } from '../state/foreground.ts';
import { submitting, useAction } from '../state/hooks.ts';
import type { LiveSession } from '../state/live-session.ts';
import { Icon } from '../ui/icon.tsx';
import { Problem } from '../ui/parts.tsx';
import { line } from '../ui/text.tsx';

const MAX_ROWS = 8;
/** A longer draft is not kept over a reload, since the browser's storage is small. */
const MAX_SAVED_DRAFT = 100_000;

interface PickerProps {
  label: string;
  current: string | undefined;
  choices: Choice[] | undefined;
  allowed: boolean;
  onPick(id: string): void;
}

function Picker({ label, current, choices = [], allowed, onPick }: PickerProps): VNode | null {
  if (choices.length === 0) return null;
  return (
    <label class="picker">
      <span>{label}</span>
      <select value={current} disabled={!allowed} onChange={(event) => onPick(event.currentTarget.value)}>
        {choices.map(({ id, name }) => (
          <option key={id} value={id}>
            {line(name)}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Composer({ session }: { session: LiveSession }): VNode {
  const account = useAccount();
  const { api, clients } = account;
  const { sessionId, status, view } = session;
  const draftItem = `assent.draft ${sessionId}`;
  const [text, setText] = useState(sessionStorage.getItem(draftItem) ?? '');
  const [inShell, setInShell] = useState(false);
  const attempt = useRef<{ draft: string; key: string } | undefined>(undefined);
  const [sending, steering] = [useAction(), useAction()];
  const hasShell = account.may('owner') && account.capabilities.features.includes('session_shell_command');

  function edit(next: string): void {
    setText(next);
    sessionStorage.setItem(draftItem, next.length > MAX_SAVED_DRAFT ? '' : next);
  }

  /** If only the answer was lost, sending the same text again must not run it again. */
  async function send(): Promise<void> {
    const draft = `${inShell} ${text}`;
    if (attempt.current?.draft !== draft)
      attempt.current = { draft, key: crypto.getRandomValues(new Uint32Array(4)).join('-') };
    const idempotencyKey = attempt.current.key;
    try {
      await clients.call<unknown>(sessionId, (as) =>
        inShell
          ? api.runShell({ sessionId, command: text }, { ...as, idempotencyKey })
          : api.prompt({ sessionId, prompt: [{ type: 'text', text }] }, { ...as, idempotencyKey }),
      );
    } catch (error) {
      if (!hasCode(error, 'unreachable')) attempt.current = undefined;
      throw error;
    }
    attempt.current = undefined;
    edit('');
  }

  const steer = (call: (as: CallOptions) => Promise<unknown>): Promise<void> =>
    steering.run(() => clients.call(sessionId, call).then(() => session.refreshStatus()));

  /** On a touch screen, Enter is the only way to break a line. */
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return;
    event.preventDefault();
    (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
  }

  const canSend = /\S/.test(text) && !sending.busy && clients.on(sessionId) !== undefined;
  return (
    <>
      <Problem error={sending.error ?? steering.error} />
      <form class="composer" onSubmit={submitting(() => canSend && sending.run(send))}>
        <textarea
          class={inShell ? 'mono' : ''}
          aria-label={inShell ? 'Shell command' : 'Prompt'}
          placeholder={inShell ? 'A command to run now, without a vote' : 'Tell the agent what to do'}
          rows={Math.min(MAX_ROWS, text.split('\n').length)}
          value={text}
          readOnly={sending.busy}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="composer-options">
          <Picker
            label="Mode"
            current={status?.mode}
            choices={status?.modes}
            allowed={account.may('approver')}
            onPick={(mode) => steer((as) => api.setMode({ sessionId, mode }, as))}
          />
          <Picker
            label="Model"
            current={status?.model}
            choices={status?.models}
            allowed
            onPick={(modelId) => steer((as) => api.setModel({ sessionId, modelId }, as))}
          />
          {hasShell && (
            <button type="button" class="small quiet" aria-pressed={inShell} onClick={() => setInShell(!inShell)}>
              <Icon name="terminal" />
              Shell
            </button>
          )}
        </div>
        <div class="composer-actions">
          {view.runningPromptId && (
            <button type="button" class="small" onClick={() => steer((as) => api.cancelTurn({ sessionId }, as))}>
              Stop
            </button>
          )}
          <button type="submit" class="small primary" disabled={!canSend}>
            {inShell ? 'Run' : view.runningPromptId ? 'Queue' : 'Send'}
          </button>
        </div>
      </form>
    </>
  );
}
