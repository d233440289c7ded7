const HIDDEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out control, direction and zero-width characters, so that untrusted text cannot disguise itself. */
export function visible(text: string, { multiline = false } = {}): string {
  return text.replace(HIDDEN, (character) => {
    if (multiline && (character === '\n' || character === '\t')) return character;
    return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
  });
}
