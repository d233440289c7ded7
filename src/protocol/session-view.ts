import { isObject, type JsonObject, type SessionUpdate, type ToolCall } from './acp.ts';
import type { DaemonEvent, Decision, EventData, Origin } from './events.ts';
import { Inbox } from './inbox.ts';
import { listOf, mergeToolCall, wordsIn } from './tool-call.ts';

/** One thing in a transcript. An item is replaced, never changed, so a display can compare by identity. */
export type Item = { eventId: number | undefined; at: number } & (
  | ({ kind: 'prompt'; text: string } & Origin)
  | { kind: 'message' | 'thought'; text: string }
  | { kind: 'tool'; call: ToolCall; requestId?: string; decision?: Decision; unasked?: true }
  | { kind: 'plan'; entries: JsonObject[] }
  | { kind: 'question'; question: EventData['question_asked']; answer?: EventData['question_resolved'] }
  | ({ kind: 'shell'; command: string; output: string; result?: EventData['user_shell_result'] } & Origin)
  | { kind: 'notice'; level: 'info' | 'warn' | 'error'; text: string }
);

type ItemOf<Kind> = Extract<Item, { kind: Kind }>;

export interface QueuedPrompt extends Origin {
  text: string;
}

const textIn = (content: unknown): string =>
  isObject(content) ? wordsIn(content.text ?? `[${wordsIn(content.name ?? content.type)}]`) : '';

/** A session as people see it: a fold over its events, at a constant cost for each. Unknown events change nothing. */
export class SessionView {
  readonly items: Item[] = [];
  readonly inbox = new Inbox();
  queue: QueuedPrompt[] = [];
  runningPromptId: string | undefined;
  /** Set by a change that the view has seen. Until then, the session's status has them. */
  mode: string | undefined;
  model: string | undefined;
  closed = false;
  lastEventId = 0;
  /** Positions in `items`, by the id of a tool call, request, question, shell command or plan. */
  readonly #positions = new Map<string, number>();
  #unfinishedTools = new Set<number>();
  /** An agent may still send updates after its turn has ended. */
  #endedPromptId: string | undefined;

  apply(event: DaemonEvent): void {
    if (event.id !== undefined) {
      if (event.id <= this.lastEventId) return;
      this.lastEventId = event.id;
      this.closed = event.type === 'session_closed';
    }
    this.inbox.apply(event);
    const { type, data, person, originatorClientId, promptId } = event;
    const by = person ? ` by ${person}` : '';
    const stamp = stampOf(event);
    const notice = (level: ItemOf<'notice'>['level'], text: string): void => {
      this.items.push({ ...stamp, kind: 'notice', level, text });
    };

    switch (type) {
      case 'session_update':
        if (promptId !== undefined && promptId !== this.#endedPromptId) this.runningPromptId = promptId;
        this.#applyUpdate(data.update, event);
        return;
      case 'permission_request':
        this.#positions.set(data.requestId, this.#putTool(data.toolCall, event, { requestId: data.requestId }));
        return;
      case 'permission_resolved':
        if (data.toolCall) this.#putTool(data.toolCall, event, { requestId: data.requestId, decision: data });
        else this.#change<'tool'>(data.requestId, () => ({ decision: data }));
        return;
      case 'tool_call_unasked':
        this.#putTool(data.toolCall, event, { unasked: true });
        return;
      case 'question_asked':
        this.#addOnce(data.questionId, { ...stamp, kind: 'question', question: data });
        return;
      case 'question_resolved':
        this.#change<'question'>(data.questionId, () => ({ answer: data }));
        return;
      case 'user_shell_command': {
        const shell = { kind: 'shell', command: data.command, output: '', person, originatorClientId } as const;
        this.#addOnce(`shell ${data.shellId}`, { ...stamp, ...shell });
        return;
      }
      case 'user_shell_result':
        this.#change<'shell'>(`shell ${data.shellId}`, () => ({ result: data }));
        return;
      case 'pending_prompt_added':
        this.queue = [...this.queue, { promptId, person, originatorClientId, text: data.text }];
        return;
      case 'pending_prompt_started':
        this.#dequeue(data.promptId);
        return;
      case 'turn_complete':
        this.#endTurn(data.promptId);
        if (data.stopReason !== 'end_turn') notice('info', `The turn ended: ${data.stopReason.replaceAll('_', ' ')}.`);
        return;
      case 'turn_error':
        this.#endTurn(data.promptId);
        notice('error', data.message);
        return;
      case 'approval_mode_changed':
        this.mode = data.next;
        notice('info', `Mode set to ${data.next}${by}.`);
        return;
      case 'model_switched':
        this.model = data.modelId;
        notice('info', `Model set to ${data.modelId}${by}.`);
        return;
      case 'grant_made':
        notice('info', `Granted for this session: ${data.title}`);
        return;
      case 'notice':
        notice('warn', data.message);
        return;
      case 'stream_error':
        notice('error', data.error);
        return;
      case 'session_closed':
        notice('info', `The session was closed${by}.`);
        return;
      case 'state_resync_required':
        this.#resync(data);
        notice('warn', 'Some earlier events are no longer kept.');
    }
  }

  /** The events that would have ended what is open may be among the missing ones. */
  #resync({ reason, earliestAvailableId }: EventData['state_resync_required']): void {
    this.lastEventId = earliestAvailableId - 1;
    this.inbox.apply({ type: 'pending_snapshot', data: { pending: [], questions: [] } });
    this.queue = [];
    this.runningPromptId = undefined;
    if (reason !== 'epoch_reset') return;
    // The whole log follows again.
    this.items.length = 0;
    this.#positions.clear();
    this.#unfinishedTools.clear();
    this.#endedPromptId = undefined;
  }

  #applyUpdate(update: SessionUpdate, event: DaemonEvent): void {
    const { promptId, person, originatorClientId } = event;
    const last = this.items.at(-1);
    const text = textIn(update.content);
    switch (update.sessionUpdate) {
      case 'user_message_chunk':
        if (last?.kind === 'prompt' && last.promptId === promptId)
          this.#replaceLast({ ...last, text: `${last.text}\n${text}` });
        else this.items.push({ ...stampOf(event), kind: 'prompt', text, promptId, person, originatorClientId });
        return;
      case 'agent_message_chunk':
      case 'agent_thought_chunk': {
        const kind = update.sessionUpdate === 'agent_message_chunk' ? 'message' : 'thought';
        if (last?.kind === kind) this.#replaceLast({ ...last, text: last.text + text });
        else this.items.push({ ...stampOf(event), kind, text });
        return;
      }
      case 'tool_call':
      case 'tool_call_update':
        this.#putTool(update, event, {});
        return;
      case 'plan': {
        const entries = listOf(update.entries).filter(isObject);
        this.#addOnce(`plan ${promptId}`, { ...stampOf(event), kind: 'plan', entries });
        this.#change<'plan'>(`plan ${promptId}`, () => ({ entries }));
        return;
      }
      case 'shell_output':
        this.#change<'shell'>(`shell ${wordsIn(update.shellId)}`, ({ output }) => ({
          output: output + wordsIn(update.output),
        }));
    }
  }

  /** Returns the item's position. */
  #putTool(call: ToolCall, event: DaemonEvent, changes: Partial<ItemOf<'tool'>>): number {
    const key = `tool ${wordsIn(call.toolCallId ?? changes.requestId)}`;
    const known = this.items[this.#positions.get(key) ?? -1] as ItemOf<'tool'> | undefined;
    // One item shows one decision, so a second call or request under the same id gets its own.
    const asksAgain = changes.requestId !== undefined && (known?.requestId ?? changes.requestId) !== changes.requestId;
    if (asksAgain || (call.sessionUpdate === 'tool_call' && known && isOver(known.call))) this.#positions.delete(key);
    const position = this.#addOnce(key, { ...stampOf(event), kind: 'tool', call: {} });
    this.#change<'tool'>(key, (item) => ({ ...changes, call: mergeToolCall(item.call, call) }));
    this.#unfinishedTools.add(position);
    return position;
  }

  #addOnce(key: string, item: Item): number {
    const position = this.#positions.get(key) ?? this.items.push(item) - 1;
    this.#positions.set(key, position);
    return position;
  }

  #change<Kind>(key: string, changes: (item: ItemOf<Kind>) => Partial<ItemOf<Kind>>): void {
    const position = this.#positions.get(key) ?? -1;
    const item = this.items[position] as ItemOf<Kind> | undefined;
    if (item) this.items[position] = { ...item, ...changes(item) };
  }

  #replaceLast(item: Item): void {
    this.items[this.items.length - 1] = item;
  }

  #dequeue(promptId: string): void {
    this.queue = this.queue.filter((queued) => queued.promptId !== promptId);
  }

  /** After a crash, nothing else says that the turn's calls are over. */
  #endTurn(promptId: string): void {
    this.#dequeue(promptId);
    if (this.runningPromptId !== promptId) return;
    this.runningPromptId = undefined;
    this.#endedPromptId = promptId;
    for (const position of this.#unfinishedTools) {
      const item = this.items[position] as ItemOf<'tool'>;
      const isUnderWay = item.call.status !== undefined && !isOver(item.call);
      if (isUnderWay) this.items[position] = { ...item, call: { ...item.call, status: 'failed' } };
    }
    this.#unfinishedTools = new Set();
  }
}

const isOver = ({ status }: ToolCall): boolean => status === 'completed' || status === 'failed';

const stampOf = ({ id, _meta }: DaemonEvent): { eventId: number | undefined; at: number } => ({
  eventId: id,
  at: _meta.serverTimestamp,
});
