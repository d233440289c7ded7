import { isObject } from '../protocol/acp.ts';

const MASK = '[redacted]';

/** Anything shorter occurs in ordinary text, which masking would garble. */
const MIN_MASKED_LENGTH = 6;
/** Fewer characters than this give no secret away. */
const OPENING_LENGTH = 4;

// Device tokens, invitation codes and client ids are kept only as hashes, so they are recognised by their form: a
// prefix and 32 random characters. A capital among those tells them from a long name in snake case.
const PREFIX = String.raw`(assent_|invite_|client_[0-9a-f]{12}\.)`;
const MINTED = new RegExp(String.raw`${PREFIX}(?=[\w-]{0,31}[A-Z])[\w-]{32}`, 'g');
const MINTED_CUT_SHORT = new RegExp(String.raw`${PREFIX}([\w-]{1,31})$`);
const LONGEST_PREFIX = 20;

/** Every character is escaped, so that none has a meaning in the pattern. */
const openingPatternOf = (secret: string): string =>
  secret.slice(0, OPENING_LENGTH).replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** How many characters at the end of `text` look like `secret` cut short after its opening. */
function danglingLengthOf(secret: string, text: string): number {
  const start = secret.slice(0, OPENING_LENGTH);
  for (let at = text.indexOf(start, text.length - secret.length + 1); at >= 0; at = text.indexOf(start, at + 1)) {
    if (secret.startsWith(text.slice(at))) return text.length - at;
  }
  return 0;
}

/** Keeps secrets out of text that is stored, sent or logged: those that it is given, and all that Assent mints. */
export class SecretMask {
  readonly #secrets: { plain: string; inJson: string }[] = [];
  #openings = new RegExp(PREFIX);

  constructor(secret: string | undefined) {
    this.add(secret);
  }

  add(plain: string | undefined): void {
    if (plain === undefined || plain.length < MIN_MASKED_LENGTH) return;
    if (this.#secrets.some((known) => known.plain === plain)) return;
    const inJson = JSON.stringify(plain).slice(1, -1);
    this.#secrets.push({ plain, inJson });
    this.#openings = new RegExp([this.#openings.source, ...new Set([plain, inJson].map(openingPatternOf))].join('|'));
  }

  /** One pass that finds no opening of a secret spares nearly all text the closer look. */
  suspects(text: string): boolean {
    return this.#openings.test(text);
  }

  text(text: string): string {
    return this.#secrets.reduce((rest, { plain }) => rest.replaceAll(plain, MASK), text).replace(MINTED, `$1${MASK}`);
  }

  /** `JSON.stringify`, with the secrets masked in every string. */
  readonly serialize = (value: unknown): string => {
    const json = JSON.stringify(value);
    if (!this.suspects(json)) return json;
    if (json.search(MINTED) < 0 && !this.#secrets.some(({ inJson }) => json.includes(inJson))) return json;
    return JSON.stringify(value, (_key, item) => {
      if (typeof item === 'string') return this.text(item);
      return isObject(item) ? Object.fromEntries(Object.entries(item).map(([key, v]) => [this.text(key), v])) : item;
    });
  };

  /** How many characters at the end of `text` may be the beginning of a secret. */
  danglingLength(text: string): number {
    const ofMinted = MINTED_CUT_SHORT.exec(text)?.[2]?.length ?? 0;
    return this.#secrets.reduce((most, { plain }) => Math.max(most, danglingLengthOf(plain, text)), ofMinted);
  }
}

/** Masks a secret that arrives in pieces, by holding back what may be its beginning until the rest shows. */
export class StreamMask {
  /** The last characters passed on: they give no secret away, but may be how one starts. */
  #passed = '';
  #held = '';

  constructor(private readonly mask: SecretMask) {}

  push(piece: string): string {
    const passed = this.#passed;
    const whole = passed + this.#held + piece;
    if (this.#held === '' && !this.mask.suspects(whole)) {
      this.#passed = whole.slice(-LONGEST_PREFIX);
      return piece;
    }
    const masked = this.mask.text(whole);
    let from = passed.length;
    while (!masked.startsWith(passed.slice(0, from))) from--;
    const to = Math.max(from, masked.length - this.mask.danglingLength(masked));
    this.#held = masked.slice(to);
    this.#passed = masked.slice(Math.max(0, to - LONGEST_PREFIX), to);
    return masked.slice(from, to);
  }

  /** Returns what was held back. */
  flush(): string {
    const held = this.#held;
    this.#passed = this.#held = '';
    return held;
  }
}
