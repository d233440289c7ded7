import { isObject } from '../protocol/acp.ts';

const MASK = '[redacted]';

/** Anything shorter occurs in ordinary text, which masking would garble. */
const MIN_MASKED_LENGTH = 6;

/** Keeps one secret out of text that is stored, sent or logged. */
export class SecretMask {
  readonly #secret: string | undefined;
  readonly #inJson: string | undefined;

  constructor(secret: string | undefined) {
    if (secret === undefined || secret.length < MIN_MASKED_LENGTH) return;
    this.#secret = secret;
    this.#inJson = JSON.stringify(secret).slice(1, -1);
  }

  text(text: string): string {
    return this.#secret ? text.replaceAll(this.#secret, MASK) : text;
  }

  /** `JSON.stringify`, with the secret masked in every string. */
  readonly serialize = (value: unknown): string => {
    const json = JSON.stringify(value);
    if (!this.#inJson || !json.includes(this.#inJson)) return json;
    return JSON.stringify(value, (_key, item) => {
      if (typeof item === 'string') return this.text(item);
      return isObject(item) ? Object.fromEntries(Object.entries(item).map(([key, v]) => [this.text(key), v])) : item;
    });
  };

  /** How many characters at the end of `text` look like the secret cut short. Fewer than give it away are ignored. */
  danglingLength(text: string): number {
    const secret = this.#secret;
    if (!secret) return 0;
    const start = secret.slice(0, MIN_MASKED_LENGTH - 2);
    for (let at = text.indexOf(start, text.length - secret.length + 1); at >= 0; at = text.indexOf(start, at + 1)) {
      if (secret.startsWith(text.slice(at))) return text.length - at;
    }
    return 0;
  }
}

/** Masks a secret that arrives in pieces, by holding back what may be its beginning until the rest shows. */
export class StreamMask {
  /** The last characters passed on: too few to give the secret away, but they may be how it starts. */
  #passed = '';
  #held = '';

  constructor(private readonly mask: SecretMask) {}

  push(piece: string): string {
    const passed = this.#passed;
    const whole = passed + this.#held + piece;
    const masked = this.mask.text(whole);
    let from = passed.length;
    while (!masked.startsWith(passed.slice(0, from))) from--;
    const to = Math.max(from, masked.length - this.mask.danglingLength(masked));
    this.#held = masked.slice(to);
    this.#passed = masked.slice(Math.max(0, to - MIN_MASKED_LENGTH), to);
    return masked.slice(from, to);
  }

  /** Returns what was held back. */
  flush(): string {
    const held = this.#held;
    this.#passed = this.#held = '';
    return held;
  }
}
