import type { ToolCall } from '../protocol/acp.ts';
import { MAX_TRACKED_TOOL_CALLS } from '../protocol/limits.ts';
import { mergeToolCall } from '../protocol/tool-call.ts';

const CHANGING_KINDS: readonly unknown[] = ['edit', 'delete', 'move', 'execute'];

interface Tracked {
  /** Dropped once the call is over, since it may hold whole files. */
  call: ToolCall | undefined;
  announced?: boolean;
  started?: boolean;
  asked?: boolean;
}

/** Follows each tool call of a session through its updates, to show it whole and to notice if it ran unasked. */
export class ToolCalls {
  readonly #byId = new Map<unknown, Tracked>();

  constructor(private readonly onUnasked: (call: ToolCall) => void) {}

  update(update: ToolCall): void {
    const tracked = this.#track(update);
    if (!tracked.call) return;
    tracked.announced = true;
    tracked.call = mergeToolCall(tracked.call, update);
    const { status } = tracked.call;
    if (status === 'in_progress') tracked.started = true;
    if (status === 'completed' || status === 'failed') this.#finish(tracked);
  }

  /** Returns all that is known of the call that a request is about. */
  asked(toolCall: ToolCall): ToolCall {
    if (toolCall.toolCallId === undefined) return toolCall;
    const tracked = this.#track(toolCall);
    tracked.asked = true;
    return mergeToolCall(tracked.announced ? tracked.call : undefined, toolCall);
  }

  /** Returns the ids of the calls that clients saw begin and the agent never finished. */
  endTurn(): unknown[] {
    const unfinished = [...this.#byId].filter(([, { call, announced }]) => call && announced);
    for (const [, tracked] of unfinished) this.#finish(tracked);
    return unfinished.map(([id]) => id);
  }

  #track({ toolCallId, sessionUpdate }: ToolCall): Tracked {
    const known = this.#byId.get(toolCallId);
    // A new call under the id of a finished one must not inherit its approval.
    const isNewCall = !known?.call && sessionUpdate === 'tool_call';
    if (known && !isNewCall) return known;
    const tracked = { call: {} };
    this.#byId.delete(toolCallId);
    this.#byId.set(toolCallId, tracked);
    if (this.#byId.size > MAX_TRACKED_TOOL_CALLS) this.#byId.delete(this.#byId.keys().next().value);
    return tracked;
  }

  #finish(tracked: Tracked): void {
    const { call, asked, started } = tracked;
    tracked.call = undefined;
    // A command that exits with an error is reported as failed, but it did run.
    const ran = call?.status === 'completed' || (started && call?.kind === 'execute');
    if (call && ran && !asked && CHANGING_KINDS.includes(call.kind)) this.onUnasked(call);
  }
}
