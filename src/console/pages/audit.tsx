import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { describeEntry } from '../../protocol/audit-text.ts';
import type { AuditEntry } from '../../sdk/index.ts';
import { useAccount } from '../state/account.ts';
import { fetchRoute } from '../state/credential.ts';
import { submitting, useAction, useQuery } from '../state/hooks.ts';
import { Empty, Field, Fold, optionsOf, Page, Pager, Problem, Time } from '../ui/parts.tsx';
import { Block, line } from '../ui/text.tsx';

const PAGE_SIZE = 50;

// Tables of their own, which the compiler keeps complete: the protocol's lists would bring zod into the page.
const TYPES: Record<AuditEntry['type'], string> = {
  request: 'Request',
  vote: 'Vote',
  vote_withdrawn: 'Vote withdrawn',
  refusal: 'Refusal',
  decision: 'Decision',
  unasked: 'Unasked',
  answer: 'Answer',
  grant_made: 'Grant made',
  grant_revoked: 'Grant revoked',
  shell: 'Shell',
  shell_result: 'Shell result',
  mode_changed: 'Mode changed',
  invited: 'Invited',
  paired: 'Paired',
  revoked: 'Revoked',
  policy: 'Policy',
};
const TONES: Record<NonNullable<AuditEntry['outcome']>, string> = {
  allowed: 'good',
  rejected: 'bad',
  cancelled: '',
  refused: 'bad',
  unasked: 'bad',
};

type Filter = Record<string, string>;

function filterIn(fields: FormData): Filter {
  const given = [...fields].map(([name, value]) => [name, `${value}`.trim()] as const).filter(([, value]) => value);
  // A date means that whole day, in the reader's own time zone.
  const edges: Filter = { since: 'T00:00:00', until: 'T23:59:59.999' };
  return Object.fromEntries(
    given.map(([name, value]) => [name, edges[name] ? new Date(value + edges[name]).toISOString() : value]),
  );
}

function Entry({ entry, subjects }: { entry: AuditEntry; subjects: Record<string, string> | undefined }): VNode {
  const { subject, details } = describeEntry(entry, subjects);
  const { at, type, person, outcome, requestId, sessionId } = entry;
  const summary = (
    <>
      <Time at={at} />
      <b>{TYPES[type]}</b>
      <span class="who">{person}</span>
      <span class="headline">
        {subject && <code>{line(subject)} </code>}
        <span class="muted">{line(details)}</span>
      </span>
      {entry.node !== undefined && <span class="tag">{line(entry.node)}</span>}
      {outcome && <span class={`tag ${TONES[outcome]}`}>{outcome}</span>}
    </>
  );
  return (
    <li>
      <Fold kind="entry" summary={summary}>
        <div class="cluster">
          {requestId && <a href={`#/requests/${encodeURIComponent(requestId)}`}>Open the request</a>}
          {sessionId && <a href={`#/sessions/${encodeURIComponent(sessionId)}`}>Open the session</a>}
        </div>
        <Block value={entry} exact />
      </Fold>
    </li>
  );
}

function Filters({ nodes, onSearch }: { nodes: string[]; onSearch(filter: Filter): void }): VNode {
  const select = (label: string, name: string, values: readonly string[]): VNode => (
    <Field label={label}>
      <select name={name}>
        <option value="">any</option>
        {optionsOf(values)}
      </select>
    </Field>
  );
  const input = (label: string, name: string): VNode => (
    <Field label={label}>
      <input name={name} autocapitalize="off" />
    </Field>
  );
  const date = (label: string, name: string): VNode => (
    <Field label={label}>
      <input name={name} type="date" max="9999-12-31" />
    </Field>
  );
  return (
    <form
      class="filters"
      aria-label="Search the audit trail"
      onSubmit={submitting((fields) => onSearch(filterIn(fields)))}
    >
      {input('Person', 'person')}
      {select('Type', 'type', Object.keys(TYPES))}
      {select('Outcome', 'outcome', Object.keys(TONES))}
      {nodes.length > 0 && select('Node', 'node', nodes)}
      <button type="submit">Search</button>
      <details class="fold more-filters">
        <summary>More filters</summary>
        <div class="filters">
          {date('From', 'since')}
          {date('To', 'until')}
          {input('Session id', 'sessionId')}
          {input('Request id', 'requestId')}
        </div>
      </details>
    </form>
  );
}

export function AuditPage(): VNode {
  const { api, headers } = useAccount();
  const [{ filter, cursor }, setQuery] = useState<{ filter: Filter; cursor?: number | undefined }>({ filter: {} });
  const { data, error } = useQuery(
    () => api.listAudit({ ...filter, order: 'desc', limit: PAGE_SIZE, cursor, subjects: true }),
    [filter, cursor],
  );
  const { data: { nodes } = { nodes: [] } } = useQuery(() => api.listNodes(), []);
  const exporting = useAction();

  async function download(format: string): Promise<void> {
    const response = await fetchRoute(`/audit/export?${new URLSearchParams({ ...filter, format })}`, { headers });
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement('a'), { href, download: `assent-audit.${format}` }).click();
    URL.revokeObjectURL(href);
  }

  const actions = (
    <div class="cluster">
      {['csv', 'jsonl'].map((format) => (
        <button
          key={format}
          type="button"
          disabled={exporting.busy}
          onClick={() => exporting.run(() => download(format))}
        >
          Export {format.toUpperCase()}
        </button>
      ))}
    </div>
  );
  return (
    <Page title="Audit trail" lead="Every request, vote and decision, newest first." actions={actions}>
      <Filters nodes={nodes.map(({ name }) => name)} onSearch={(next) => setQuery({ filter: next })} />
      <Problem error={exporting.error ?? error} />
      {data?.entries.length === 0 && <Empty icon="audit" title="No entries match" />}
      <ul class="card rows" aria-label="Entries">
        {data?.entries.map((entry) => (
          <Entry key={entry.seq} entry={entry} subjects={data.subjects} />
        ))}
      </ul>
      <Pager cursor={cursor} next={data?.nextCursor} onMove={(next) => setQuery({ filter, cursor: next })} />
    </Page>
  );
}
