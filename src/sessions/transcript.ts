import { StreamMask } from '../identity/mask.ts';
import { isObject, type SessionUpdate, type ToolCall } from '../protocol/acp.ts';
import type { Core } from './core.ts';
import type { Session } from './session.ts';
import { ToolCalls } from './tool-calls.ts';

/** Puts what the agent reports into the session's log. */
export class Transcript {
  readonly toolCalls = new ToolCalls((call) => this.#markUnasked(call));
  readonly #mask: StreamMask;
  /** The kind of chunk that the mask may be holding text of. */
  #streaming: string | undefined;

  constructor(
    private readonly core: Core,
    private readonly session: Session,
  ) {
    this.#mask = new StreamMask(core.options.mask);
  }

  add(update: SessionUpdate): void {
    const { sessionUpdate: kind, content } = update;
    if (kind !== this.#streaming) this.flush();
    const isChunk = kind === 'agent_message_chunk' || kind === 'agent_thought_chunk';
    if (isChunk && isObject(content) && typeof content.text === 'string') {
      this.#streaming = kind;
      content.text = this.#mask.push(content.text);
      this.#append(update, 'soon');
      return;
    }
    this.#append(update, 'now');
    if (kind === 'tool_call' || kind === 'tool_call_update') this.toolCalls.update(update);
    if (kind === 'session_info_update' && typeof update.title === 'string') this.session.rename(update.title);
  }

  /** Call it before any event that must follow the text so far. */
  flush(): void {
    const sessionUpdate = this.#streaming;
    if (sessionUpdate === undefined) return;
    this.#streaming = undefined;
    const text = this.#mask.flush();
    if (text) this.#append({ sessionUpdate, content: { type: 'text', text } }, 'now');
  }

  endTurn(): void {
    this.flush();
    for (const toolCallId of this.toolCalls.endTurn()) {
      this.#append({ sessionUpdate: 'tool_call_update', toolCallId, status: 'failed' }, 'now');
    }
  }

  #append(update: SessionUpdate, urgency: 'soon' | 'now'): void {
    const { id: sessionId, log, prompts } = this.session;
    log.append({ type: 'session_update', data: { sessionId, update } }, prompts.running?.origin, urgency);
  }

  #markUnasked({ rawOutput: _, ...toolCall }: ToolCall): void {
    const { id: sessionId, log, prompts } = this.session;
    const origin = prompts.latest?.origin;
    const actor = { person: origin?.person, client: origin?.originatorClientId };
    this.core.store.audit.append({ type: 'unasked', sessionId, ...actor, outcome: 'unasked', toolCall });
    log.append({ type: 'tool_call_unasked', data: { sessionId, toolCall } }, origin);
  }
}
