import { useLayoutEffect, useReducer } from 'preact/hooks';

/** A flood of events then costs one drawing for each of these, not one for each event. */
const REDRAW_DELAY_MS = 16;

/** State that lives outside components, and tells them when to draw again. */
export class Observable {
  readonly #listeners = new Set<() => void>();
  #scheduled = false;

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  protected changed(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setTimeout(() => {
      this.#scheduled = false;
      for (const listener of this.#listeners) listener();
    }, REDRAW_DELAY_MS);
  }
}

export function useObserved<State extends Observable>(state: State): State {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => state.subscribe(redraw), [state]);
  return state;
}
