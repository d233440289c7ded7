import { revealed } from '../protocol/visible.ts';

/** At three bytes each, this many still fit the 4 kB of a push; escaped, they fit a Slack block. */
export const MAX_EXCERPT_LENGTH = 500;
/** Only this much of each end is looked at, so that a command of megabytes delays nothing. */
const MAX_EXAMINED_LENGTH = 16_384;

const CUT = ' … [clipped] … ';
const TAIL_LENGTH = 150;
const HEAD_LENGTH = MAX_EXCERPT_LENGTH - TAIL_LENGTH - CUT.length;

export interface Excerpt {
  text: string;
  clipped: boolean;
}

/** Half a surrogate pair is not text: receivers refuse it or draw nothing. */
const wellFormed = (text: string): string => text.replace(/\p{Surrogate}/gu, '\uFFFD');

/** Untrusted text as one line that hides nothing. If it is long, its middle goes, since the end is where things hide. */
export function excerptOf(text: string): Excerpt {
  const whole = text.length <= MAX_EXAMINED_LENGTH;
  const start = revealed(text.slice(0, MAX_EXAMINED_LENGTH));
  if (whole && start.length <= MAX_EXCERPT_LENGTH) return { text: wellFormed(start), clipped: false };
  const end = whole ? start : revealed(text.slice(-MAX_EXAMINED_LENGTH));
  return { text: wellFormed(start.slice(0, HEAD_LENGTH) + CUT + end.slice(-TAIL_LENGTH)), clipped: true };
}
