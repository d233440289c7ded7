import type { ComponentChildren, VNode } from 'preact';
import { submitting } from '../state/hooks.ts';
import { Brand } from '../ui/icon.tsx';
import { Field, Problem } from '../ui/parts.tsx';

export function Doorstep({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <main class="doorstep">
      <div class="card stack">
        <Brand />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function SignIn({ error, onLink }: { error: unknown; onLink(link: string): void }): VNode {
  return (
    <Doorstep title="Pair this browser">
      <p class="muted">
        Open the link that the daemon printed when it started, or one that its owner sent you. On the daemon’s machine,{' '}
        <code>assent invite owner</code> makes a new one.
      </p>
      <Problem error={error} />
      <form class="stack" onSubmit={submitting((fields) => onLink(`${fields.get('link')}`.trim()))}>
        <Field label="Or paste a link, or the owner token">
          <input name="link" type="password" required autocomplete="off" />
        </Field>
        <button type="submit" class="primary">
          Pair
        </button>
      </form>
    </Doorstep>
  );
}
