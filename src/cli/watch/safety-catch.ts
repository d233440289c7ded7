/** Longer than it takes to notice that the screen has changed. */
export const READING_MS = 1000;
/** Longer than the gap between the keys of someone typing, and than a held key's delay before it repeats. */
export const QUIET_MS = 700;

/** The safety catch on the keys that vote: one counts only if it was pressed by itself, for what is on screen. */
export class SafetyCatch {
  #shown: string | undefined;
  #shownAt = 0;
  #lastInputAt = Number.NEGATIVE_INFINITY;

  /** Call after each draw, with what can be voted on. */
  show(id: string | undefined, now: number): void {
    if (id !== this.#shown) [this.#shown, this.#shownAt] = [id, now];
  }

  noteTyping(now: number): void {
    this.#lastInputAt = now;
  }

  isOff(id: string, now: number): boolean {
    return id === this.#shown && now - this.#shownAt >= READING_MS && now - this.#lastInputAt >= QUIET_MS;
  }

  /** Whether this press counts. One that does not also holds back the next, so a held key never gets through. */
  press(id: string | undefined, alone: boolean, now: number): boolean {
    const counts = id !== undefined && alone && this.isOff(id, now);
    this.noteTyping(now);
    return counts;
  }
}
