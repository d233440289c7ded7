import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { headlineOf } from '../../protocol/tool-call.ts';
import { visible } from '../../protocol/visible.ts';
import type { Item } from '../../sdk/index.ts';
import { Evidence, kindOf } from '../requests/evidence.tsx';
import { Outcome } from '../requests/tally.tsx';
import { Icon, type IconName } from '../ui/icon.tsx';
import { Markdown } from '../ui/markdown.tsx';
import { Avatar, Contained, Fold, Note, Time } from '../ui/parts.tsx';
import { asText, Block, line } from '../ui/text.tsx';

type ItemOf<Kind> = Extract<Item, { kind: Kind }>;

const STEP_ICONS = new Map<unknown, IconName>([
  ['completed', 'check'],
  ['in_progress', 'clock'],
]);
const ANSWERS = { accept: 'Answered', decline: 'Declined', cancel: 'Cancelled' };

function tool({ call, requestId, decision, unasked }: ItemOf<'tool'>): VNode {
  const isWaiting = requestId !== undefined && !decision;
  const wasStopped = decision !== undefined && decision.effect !== 'allowed';
  const isRunning = call.status === 'in_progress' && !isWaiting && !wasStopped;
  const summary = (
    <>
      <Icon name={kindOf(call).icon} />
      <code class="headline">{line(headlineOf(call))}</code>
      {unasked && (
        <span class="tag bad" title="The agent did this without asking">
          unasked
        </span>
      )}
      {isWaiting && <span class="tag warn">waiting</span>}
      {isRunning && <span class="tag">running</span>}
      {call.status === 'failed' && !wasStopped && <span class="tag bad">failed</span>}
      {decision && <Outcome decision={decision} />}
    </>
  );
  return (
    <Fold kind="tool" summary={summary} open={isRunning}>
      <Evidence call={call} />
      {call.rawOutput != null && (
        <Fold summary="Raw output">
          <Block value={call.rawOutput} kind="output" />
        </Fold>
      )}
    </Fold>
  );
}

function shell({ command, output, result, person }: ItemOf<'shell'>): VNode {
  const ending = result?.aborted ? 'stopped' : `exit ${result?.exitCode ?? result?.signal}`;
  return (
    <div class="stack">
      <p class="byline">
        <b>{person}</b> used the shell
        <span class={`tag ${result?.exitCode ? 'bad' : ''}`}>{result ? ending : 'running'}</span>
      </p>
      <Block value={command} kind="command" exact />
      {output && <Block value={output} kind="output" fromEnd />}
    </div>
  );
}

function Content({ item }: { item: Item }): VNode {
  switch (item.kind) {
    case 'prompt':
      return (
        <>
          <p class="byline">
            <Avatar name={item.person ?? '?'} />
            <b>{item.person}</b>
            <Time at={item.at} />
          </p>
          <Block value={item.text} kind="prose" />
        </>
      );
    case 'message':
      return <Markdown text={item.text} />;
    case 'thought':
      return (
        <Fold summary="Thinking">
          <Markdown text={item.text} />
        </Fold>
      );
    case 'tool':
      return tool(item);
    case 'plan':
      return (
        <ol aria-label="Plan">
          {item.entries.map(({ content, status }, index) => (
            <li key={index} class={status === 'completed' ? 'done' : ''}>
              <Icon name={STEP_ICONS.get(status) ?? 'circle'} />
              {line(content)}
              <span class="offscreen">({asText(status).replace('_', ' ')})</span>
            </li>
          ))}
        </ol>
      );
    case 'question': {
      const { answer, question } = item;
      const by = answer?.answeredBy ? ` by ${answer.answeredBy}` : '';
      return (
        <p class="byline">
          <Icon name="question" />
          {line(question.request.message)}
          <span class={`tag ${answer ? '' : 'warn'}`}>{answer ? ANSWERS[answer.action] + by : 'waiting'}</span>
        </p>
      );
    }
    case 'shell':
      return shell(item);
    case 'notice':
      return <Note tone={item.level === 'info' ? 'plain' : 'warn'}>{visible(item.text)}</Note>;
  }
}

/** The view replaces an item when it changes, so one that is the same object is not drawn again. */
export function ItemRow({ item }: { item: Item }): VNode {
  return useMemo(
    () => (
      <div class={`item item-${item.kind}`} data-event={item.eventId}>
        <Contained>
          <Content item={item} />
        </Contained>
      </div>
    ),
    [item],
  );
}
