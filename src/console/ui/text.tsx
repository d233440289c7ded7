// Text from agents and people. Any value may be of any type, and may try to pass for something else.

import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { revealed, visible } from '../../protocol/visible.ts';

const MAX_LINE_CHARACTERS = 300;
const MAX_BLOCK_CHARACTERS = 20_000;
const MAX_MARKS = 500;
const SPELLED_OUT = /(<U\+[0-9A-F]{4,6}>|<\d+ blank(?:s| lines)>)/;
const EMOJI =
  /(\p{Extended_Pictographic}\uFE0F?\p{Emoji_Modifier}?(?:\u200D\p{Extended_Pictographic}\uFE0F?)*|[\d#*]\uFE0F\u20E3)/u;

export const asText = (value: unknown): string =>
  typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? '');

export const countOf = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** For talk, as against what is approved: the joiners and selectors that make up an emoji are left to do so. */
export const prose = (text: string): string =>
  text
    .split(EMOJI)
    .map((part, index) => (index % 2 ? part : visible(part, { multiline: true })))
    .join('');

/** For titles and names. */
export function line(value: unknown): string {
  const text = revealed(asText(value));
  const left = text.length - MAX_LINE_CHARACTERS;
  return left > 0 ? `${text.slice(0, MAX_LINE_CHARACTERS)}… (${countOf(left, 'more character')})` : text;
}

/** Highlights what `visible` and `revealed` put in the place of hidden characters. */
export function Marked({ text }: { text: string }): VNode {
  const parts = text.split(SPELLED_OUT);
  if (parts.length > 2 * MAX_MARKS) return <>{text}</>;
  return <>{parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part))}</>;
}

export function ShowRest({ what, onClick }: { what: string; onClick(): void }): VNode {
  return (
    <button type="button" class="show-rest" onClick={onClick}>
      {what} not shown. Show more
    </button>
  );
}

/** The first of a list that the agent could make any length. */
export function Some({ noun, limit: atFirst, children }: { noun: string; limit: number; children: VNode[] }): VNode {
  const [limit, setLimit] = useState(atFirst);
  return (
    <>
      {children.slice(0, limit)}
      {children.length > limit && (
        <ShowRest what={countOf(children.length - limit, `more ${noun}`)} onClick={() => setLimit(limit * 10)} />
      )}
    </>
  );
}

interface BlockProps {
  value: unknown;
  kind?: string;
  /** For what is being approved, where long runs of blanks give way to a count. */
  exact?: boolean;
  /** For text that grows, where the end matters most. */
  fromEnd?: boolean;
}

/** It wraps, so that nothing hides off to the side, and says how much it leaves out. */
export function Block({ value, kind = 'code', exact, fromEnd }: BlockProps): VNode {
  const [limit, setLimit] = useState(MAX_BLOCK_CHARACTERS);
  const text = useMemo(() => (exact ? revealed(asText(value), { multiline: true }) : asText(value)), [value, exact]);
  const rest = text.length > limit && (
    <ShowRest
      what={countOf(text.length - limit, fromEnd ? 'earlier character' : 'more character')}
      onClick={() => setLimit(limit * 10)}
    />
  );
  return (
    <div class={`block ${kind}`}>
      {fromEnd && rest}
      <pre>
        <Marked text={prose(fromEnd ? text.slice(-limit) : text.slice(0, limit))} />
      </pre>
      {!fromEnd && rest}
    </div>
  );
}
