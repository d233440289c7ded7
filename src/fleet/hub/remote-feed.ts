import type { Sink, Subscription } from '../../sessions/interface.ts';
import { CALL_SILENCE_MS } from '../messages.ts';
import type { Fleet } from './fleet.ts';
import { checkedBatch } from './frames.ts';
import type { KnownNode } from './nodes.ts';

interface Source {
  node: KnownNode;
  sessionId: string;
  streamId: string;
}

/** Pulls a node's stream as fast as the sink takes it. It ends if the node goes, and the client resumes by its cursor. */
export function pullInto(sink: Sink, { line, ignore }: Fleet, { node, sessionId, streamId }: Source): Subscription {
  let count = 0;
  let state: 'pulling' | 'full' | 'closed' = 'pulling';
  const keepOpen = setInterval(
    () => state === 'full' && line.tell(node, { kind: 'keep', streamId }),
    CALL_SILENCE_MS / 3,
  ).unref();

  function close(): void {
    if (state === 'closed') return;
    state = 'closed';
    clearInterval(keepOpen);
    line.forget(node, streamId, count);
    line.tell(node, { kind: 'close', streamId });
  }

  function end(): void {
    close();
    sink.end();
  }

  function fail(error: unknown): void {
    ignore(error);
    end();
  }

  async function pull(): Promise<void> {
    while (state === 'pulling') {
      const { label, body } = await line.pull(node, streamId, ++count);
      if (state !== 'pulling') return;
      const hasRoom = label === 'error' || body.length === 0 || sink.write(checkedBatch(body, sessionId));
      if (label !== 'frames') end();
      else if (!hasRoom && state === 'pulling') state = 'full';
    }
  }

  pull().catch(fail);
  return {
    close,
    resume() {
      if (state !== 'full') return;
      state = 'pulling';
      pull().catch(fail);
    },
  };
}
