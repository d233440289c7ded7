import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useAction, useLifetime } from '../state/hooks.ts';
import type { LiveSession } from '../state/live-session.ts';
import { Icon } from '../ui/icon.tsx';
import { Empty, Problem } from '../ui/parts.tsx';
import { ItemRow } from './items.tsx';

/** How many items are in the page at once, however long the session. */
const WINDOW = 150;
const STEP = 50;
const NEAR_END_PX = 48;
const ROUNDING_PX = 2;

/** A window on the session's items. It follows the end until someone scrolls away, and then stays where it is. */
export function Transcript({ session }: { session: LiveSession }): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const anchor = useRef<{ eventId: string | undefined; top: number } | undefined>(undefined);
  const lastScrollTop = useRef(0);
  /** The event that the window starts at. Positions would not do, since paging backwards changes them. */
  const [firstEventId, setFirstEventId] = useState<number>();
  const paging = useAction();
  const { items, runningPromptId } = session.view;

  const positionOf = (eventId: number): number =>
    Math.max(
      0,
      session.view.items.findLastIndex((item) => (item.eventId ?? Number.NaN) <= eventId),
    );
  const start = firstEventId === undefined ? Math.max(0, items.length - WINDOW) : positionOf(firstEventId);
  const hasLater = start + WINDOW < items.length;

  function pinAt(position: number | undefined): void {
    session.pinned = position !== undefined;
    setFirstEventId(position === undefined ? undefined : (session.view.items[position]?.eventId ?? 0));
  }

  /** Moves the window, and keeps an item that stays in it where it is on the screen. */
  function slideTo(position: number, keep: 0 | -1): void {
    const row = [...(scroller.current?.querySelectorAll<HTMLElement>('.item') ?? [])].slice(keep ? 0 : 1).at(keep);
    anchor.current = row && { eventId: row.dataset.event, top: row.getBoundingClientRect().top };
    pinAt(Math.max(0, position));
  }

  async function showEarlier(): Promise<void> {
    const eventId = items[start]?.eventId ?? 0;
    pinAt(start);
    if (start < STEP && session.hasEarlier) await session.loadEarlier();
    slideTo(positionOf(eventId) - STEP, 0);
  }

  function onScroll(): void {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = scroller.current ?? {};
    const left = scrollHeight - scrollTop - clientHeight;
    // Shrinking content also lowers `scrollTop`, but leaves it at the very end.
    const wentUp = scrollTop < lastScrollTop.current && left > ROUNDING_PX;
    const cameBack = scrollTop > lastScrollTop.current && left < NEAR_END_PX && !hasLater;
    if (wentUp && !session.pinned) pinAt(start);
    else if (cameBack && session.pinned) pinAt(undefined);
    lastScrollTop.current = scrollTop;
  }

  function keepPlace(): void {
    const element = scroller.current;
    if (!element) return;
    const row = anchor.current && element.querySelector(`[data-event="${anchor.current.eventId}"]`);
    if (row && anchor.current) element.scrollTop += row.getBoundingClientRect().top - anchor.current.top;
    anchor.current = undefined;
    // A scroll's event can come after the next drawing, which would by then have undone the scroll.
    onScroll();
    if (session.pinned) return;
    element.scrollTop = element.scrollHeight;
    lastScrollTop.current = element.scrollTop;
  }

  const latestKeepPlace = useRef(keepPlace);
  latestKeepPlace.current = keepPlace;
  useLayoutEffect(keepPlace);
  useLifetime((lifetime) => {
    const observer = new ResizeObserver(() => latestKeepPlace.current());
    if (scroller.current) observer.observe(scroller.current);
    lifetime.addEventListener('abort', () => observer.disconnect());
  }, []);

  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section class="scroller" ref={scroller} onScroll={onScroll} tabIndex={0} aria-label="Transcript">
        <div class="column">
          {(start > 0 || session.hasEarlier) && (
            <button
              type="button"
              class="small pager"
              aria-disabled={paging.busy}
              onClick={() => paging.run(showEarlier)}
            >
              Show earlier
            </button>
          )}
          <Problem error={paging.error} />
          {session.loaded && items.length === 0 && !session.hasEarlier && (
            <Empty icon="sessions" title="Nothing here yet">
              <p>Everyone in this session sees each prompt, and all that the agent says and asks.</p>
            </Empty>
          )}
          {items.slice(start, start + WINDOW).map((item, index) => (
            <ItemRow key={item.eventId ?? `unstored ${start + index}`} item={item} />
          ))}
          {hasLater && (
            <button type="button" class="small pager" onClick={() => slideTo(start + STEP, -1)}>
              Show later
            </button>
          )}
          <p class="working" role="status">
            {runningPromptId &&
              !hasLater &&
              session.view.inbox.requests.size + session.view.inbox.questions.size === 0 &&
              'The agent is working'}
          </p>
        </div>
      </section>
      {firstEventId !== undefined && (
        <button type="button" class="small jump" onClick={() => pinAt(undefined)}>
          <Icon name="down" />
          Latest
        </button>
      )}
    </div>
  );
}
