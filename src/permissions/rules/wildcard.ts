/** Text with `*` wildcards, held as the literal pieces between them. A single piece is plain text. */
export type Wildcard = readonly [string, ...string[]];

export function splitAtStars(text: string): Wildcard {
  const [first = '', ...rest] = text.split('*');
  return [first, ...rest];
}

/** Never backtracks, unlike a regular expression, so no text from an agent can make it slow. */
export function matchesWildcard(pieces: Wildcard, text: string): boolean {
  const first = pieces[0];
  if (pieces.length === 1) return text === first;
  const last = pieces.at(-1) ?? '';
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  let position = first.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return position <= text.length - last.length;
}
