import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { isObject, type ToolCall } from '../../protocol/acp.ts';
import { commandOf, diffsOf, listOf, notesOf } from '../../protocol/tool-call.ts';
import { disguiseIn } from '../../protocol/visible.ts';
import type { IconName } from '../ui/icon.tsx';
import { Fold, Note } from '../ui/parts.tsx';
import { asText, Block, Some } from '../ui/text.tsx';
import { Diff, Path } from './diff.tsx';

const MAX_PARTS = 20;

interface Kind {
  icon: IconName;
  label: string;
}

const KINDS = new Map<unknown, Kind>([
  ['execute', { icon: 'terminal', label: 'Run a command' }],
  ['edit', { icon: 'edit', label: 'Edit files' }],
  ['delete', { icon: 'cross', label: 'Delete files' }],
  ['move', { icon: 'file', label: 'Move files' }],
  ['read', { icon: 'file', label: 'Read files' }],
  ['search', { icon: 'file', label: 'Search' }],
  ['fetch', { icon: 'globe', label: 'Fetch from the network' }],
  ['switch_mode', { icon: 'settings', label: 'Switch mode' }],
]);

export const kindOf = ({ kind }: ToolCall): Kind => KINDS.get(kind) ?? { icon: 'circle', label: 'Use a tool' };

/** The input that the command line does not already show, such as a working directory. */
function otherInput({ rawInput }: ToolCall, command: string | undefined): unknown {
  if (!isObject(rawInput)) return rawInput ?? undefined;
  const shown = command === undefined ? [] : [rawInput.command == null ? 'cmd' : 'command', 'args'];
  const others = Object.entries(rawInput).filter(([key]) => !shown.includes(key));
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

function read(call: ToolCall) {
  const [command, diffs] = [commandOf(call), diffsOf(call)];
  const input = otherInput(call, command);
  const locations = listOf(call.locations).flatMap((location) => (isObject(location) ? [asText(location.path)] : []));
  const paths = [...new Set(locations)].filter((path) => !diffs.some((diff) => diff.path === path));
  // The title is the agent's own account, and gives way to the real thing. Of any other tool, it is the only name.
  const speaksForItself = call.kind === 'execute' ? command !== undefined : call.kind === 'edit' && diffs.length > 0;
  const title = speaksForItself ? undefined : call.title;
  const notes = notesOf(call);
  const hasOtherContent = listOf(call.content).length > diffs.length + notes.length;
  const texts = [command, title, input, ...paths, ...diffs.flatMap(({ path, newText }) => [path, newText])];
  const disguise = disguiseIn(texts.map(asText).join('|'));
  return { command, diffs, input, paths, title, disguise, notes, hasOtherContent };
}

/** All that a tool call says it will do, or did. */
export function Evidence({ call }: { call: ToolCall }): VNode {
  const { command, diffs, input, paths, title, disguise, notes, hasOtherContent } = useMemo(() => read(call), [call]);
  const inputBlock = input !== undefined && <Block value={input} exact />;
  return (
    <div class="stack evidence">
      {disguise && <Note tone="warn">{disguise}</Note>}
      {title !== undefined && <Block value={title} kind="prose" exact />}
      {command !== undefined && <Block value={command} kind="command" exact />}
      <Some noun="file" limit={MAX_PARTS}>
        {diffs.map((diff, index) => (
          <Diff key={index} {...diff} />
        ))}
      </Some>
      <Some noun="path" limit={MAX_PARTS}>
        {paths.map((path) => (
          <Path key={path} path={path} />
        ))}
      </Some>
      {inputBlock && call.kind === 'edit' && diffs.length > 0 ? (
        <Fold summary="Exact input">{inputBlock}</Fold>
      ) : (
        inputBlock
      )}
      <Some noun="note" limit={MAX_PARTS}>
        {notes.map((note, index) => (
          <Block key={index} value={note} kind="output" />
        ))}
      </Some>
      {hasOtherContent && (
        <Fold summary="Other content, as sent">
          <Block value={call.content} exact />
        </Fold>
      )}
    </div>
  );
}
