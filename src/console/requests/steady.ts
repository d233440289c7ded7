import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** About how long a hand takes to call off a tap that is under way. */
const STEADY_MS = 600;
const SAMPLE_MS = 100;
const TOLERANCE_PX = 4;

/** Where the layout puts an element. A person's own scrolling changes neither number. */
function measure(element: HTMLElement): { top: number; extent: number } {
  const scroller = element.closest('[data-scroller]');
  return {
    top: element.getBoundingClientRect().top + (scroller?.scrollTop ?? 0),
    extent: scroller?.scrollHeight ?? 0,
  };
}

/**
 * Tells whether an element has been in its place for long enough that a press on it was meant for it, and not for
 * what was there before. `steady` is for drawing; `isSteady` looks again, for the moment of the press.
 */
export function useSteady<Target extends HTMLElement>(): {
  ref: RefObject<Target | null>;
  steady: boolean;
  isSteady(): boolean;
} {
  const ref = useRef<Target>(null);
  const last = useRef({ top: Number.NaN, extent: 0, movedAt: 0 });
  const [steady, setSteady] = useState(false);

  function isSteady(): boolean {
    if (!ref.current) return false;
    const place = measure(ref.current);
    const { top, extent, movedAt } = last.current;
    // A list that gets shorter can scroll by itself.
    const stayed = Math.abs(place.top - top) <= TOLERANCE_PX && place.extent >= extent - TOLERANCE_PX;
    last.current = { ...place, movedAt: stayed && !document.hidden ? movedAt : performance.now() };
    const verdict = performance.now() - last.current.movedAt >= STEADY_MS;
    setSteady(verdict);
    return verdict;
  }

  useLayoutEffect(() => void isSteady());
  useLayoutEffect(() => {
    const timer = setInterval(isSteady, SAMPLE_MS);
    return () => clearInterval(timer);
  }, []);
  return { ref, steady, isSteady };
}
