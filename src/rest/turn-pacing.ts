import type { EventBatch } from '../sessions/events/batch.ts';
import type { Feed } from '../sessions/interface.ts';

const SHORTEST_TURN_MS = 50;
const TURN_START = '"source":"bridge-echo"';
const TURN_END = '\nevent: turn_';

/**
 * A subscribed `@qwen-code/sdk` starts to wait for a turn's end only after it has handled the prompt's 202, which comes
 * on another socket, and hangs if the end came first. This holds back the end of a turn that has only just started.
 */
export function withPacedTurns(feed: Feed): Feed {
  const open: Feed['open'] = (sink) => {
    let startedAt = Number.NEGATIVE_INFINITY;
    /** Stays short, since the feed stops when a write returns false. */
    let held: EventBatch[] = [];
    let hasEnded = false;

    function release(): void {
      const hasRoom = held.map((batch) => sink.write(batch)).at(-1);
      held = [];
      if (hasEnded) sink.end();
      else if (hasRoom) subscription.resume();
    }

    const subscription = feed.open({
      write(batch) {
        if (batch.bytes.includes(TURN_START)) startedAt = performance.now();
        const wait = startedAt + SHORTEST_TURN_MS - performance.now();
        if (held.length === 0 && !(wait > 0 && batch.bytes.includes(TURN_END))) return sink.write(batch);
        if (held.push(batch) === 1) setTimeout(release, wait);
        return false;
      },
      end() {
        hasEnded = true;
        if (held.length === 0) sink.end();
      },
    });
    return subscription;
  };
  return { ...feed, open };
}
