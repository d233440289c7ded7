import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { diffLinesOf } from '../../protocol/diff.ts';
import type { FileDiff } from '../../protocol/tool-call.ts';
import { revealed } from '../../protocol/visible.ts';
import { useAccount } from '../state/account.ts';
import { countOf, Marked, ShowRest } from '../ui/text.tsx';

const MAX_LINES = 200;
const SIGNS = { added: '+', removed: '−', context: ' ', note: ' ' };

/** Without the workspace's own path, unless `..` could make what is left mislead. */
export function Path({ path }: { path: string }): VNode {
  const { workspace } = useAccount();
  const root = `${workspace}/`;
  const isInside = workspace !== undefined && path.startsWith(root) && !/\/\.\.|\/\//.test(path);
  return (
    <code class="path">
      <Marked text={revealed(isInside ? path.slice(root.length) : path)} />
    </code>
  );
}

export function Diff({ path, oldText, newText }: FileDiff): VNode {
  const [limit, setLimit] = useState(MAX_LINES);
  const { lines, added, removed, wholesale } = useMemo(
    () => diffLinesOf({ path, oldText, newText }),
    [path, oldText, newText],
  );
  const rows = useMemo(
    () =>
      lines.slice(0, limit).map(({ kind, text, oldLine, newLine }, index) => (
        <div key={index} class={`diff-line ${kind === 'note' ? 'gap' : kind}`}>
          <span class="number" aria-hidden="true">
            {newLine ?? oldLine}
          </span>
          <span class="sign">{SIGNS[kind]}</span>
          <span>
            <Marked text={revealed(text, { multiline: true })} />
          </span>
        </div>
      )),
    [lines, limit],
  );
  return (
    <div class="diff">
      <div class="diff-head">
        <Path path={path} />
        {oldText === null && <span class="tag">new file</span>}
        {wholesale && <span class="tag">too different to compare</span>}
        <span class="diff-stat">
          <span class="good">+{added}</span> <span class="bad">−{removed}</span>
        </span>
      </div>
      {rows}
      {lines.length > limit && (
        <ShowRest what={countOf(lines.length - limit, 'more line')} onClick={() => setLimit(limit * 10)} />
      )}
    </div>
  );
}
