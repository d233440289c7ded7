/** Loading these Unicode classes is slow, so it waits for text that is not plain ASCII. */
const HIDDEN = String.raw`[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
let hidden: RegExp | undefined;

/** Spells out control, direction and zero-width characters, so that untrusted text cannot disguise itself. */
export function visible(text: string, { multiline = false } = {}): string {
  if (!/[^ -~]/.test(text)) return text;
  hidden ??= new RegExp(HIDDEN, 'gu');
  return text.replace(hidden, (character) => {
    if (multiline && (character === '\n' || character === '\t')) return character;
    return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
  });
}

/** U+2800 is the blank Braille pattern, which fonts draw as a space. */
const BLANKS = /[\s\u2800]{4,}/gu;
const MAX_BLANK_COLUMNS = 40;
const MAX_LINE_BREAKS = 3;
const TAB_COLUMNS = 8;

const countOf = (character: string, text: string): number => text.split(character).length - 1;

/** Puts a count in the place of each run of blanks or blank lines long enough to push what follows out of sight. */
export function foldBlanks(text: string): string {
  return text.replace(BLANKS, (run) => {
    const breaks = countOf('\n', run);
    if (breaks > MAX_LINE_BREAKS) return `\n<${breaks - 1} blank lines>\n`;
    const isWide = (line: string): boolean => line.length + countOf('\t', line) * (TAB_COLUMNS - 1) > MAX_BLANK_COLUMNS;
    return run
      .split('\n')
      .map((line) => (isWide(line) ? `<${line.length} blanks>` : line))
      .join('\n');
  });
}

/** How to show what is being approved: `visible`, with long blank runs folded. */
export const revealed = (text: string, { multiline = false } = {}): string =>
  visible(foldBlanks(visible(text, { multiline: true })), { multiline });

/** A warning to put beside text that `revealed` has to change, or undefined if it holds no such thing. */
export function disguiseIn(text: string): string | undefined {
  const spelled = visible(text, { multiline: true });
  const found = [
    spelled !== text && 'hidden characters, shown as <U+…>',
    foldBlanks(spelled) !== spelled && 'long runs of blanks, shown as a count',
  ].filter(Boolean);
  return found.length > 0 ? `This holds ${found.join(', and ')}.` : undefined;
}
