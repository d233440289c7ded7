import type { Turn } from '../script.ts';
import { type Content, type Dialect, eventStream, json, newId, textTurns } from './dialect.ts';

interface Block {
  type: string;
  text?: string;
  content?: unknown;
}

interface Body {
  model: string;
  stream?: boolean;
  tools?: { name: string }[];
  messages: { role: string; content: Content<Block> }[];
}

const blockToTurn = ({ type, text = '', content = '' }: Block): Turn =>
  type === 'tool_result' ? { result: content } : { text };

/** Anthropic Messages, for claude. */
export const anthropic: Dialect<Body> = {
  path: /\/messages$/,
  offeredTools: ({ tools = [] }) => tools.map((tool) => tool.name),
  conversation: ({ messages }) =>
    messages
      .filter(({ role }) => role === 'user')
      .flatMap(({ content }) => (Array.isArray(content) ? content.map(blockToTurn) : textTurns(content))),
  encode(reply, { model, stream }) {
    const { block, empty, delta, stop_reason } =
      'tool' in reply
        ? {
            block: { type: 'tool_use', id: newId('toolu_'), name: reply.tool, input: reply.args },
            empty: { input: {} },
            delta: { type: 'input_json_delta', partial_json: JSON.stringify(reply.args) },
            stop_reason: 'tool_use',
          }
        : {
            block: { type: 'text', text: reply.text },
            empty: { text: '' },
            delta: { type: 'text_delta', text: reply.text },
            stop_reason: 'end_turn',
          };
    const usage = { input_tokens: 10, output_tokens: 5 };
    const message = { id: newId('msg_'), type: 'message', role: 'assistant', model, usage };
    if (!stream) return json({ ...message, content: [block], stop_reason });
    return eventStream([
      { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
      { type: 'content_block_start', index: 0, content_block: { ...block, ...empty } },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason }, usage },
      { type: 'message_stop' },
    ]);
  },
};
