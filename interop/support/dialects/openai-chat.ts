import { type Content, type Dialect, eventStream, json, newId, textTurns } from './dialect.ts';

interface Body {
  model: string;
  stream?: boolean;
  tools?: { function: { name: string } }[];
  messages: { role: string; content: Content }[];
}

/** OpenAI Chat Completions, for qwen and opencode. */
export const openaiChat: Dialect<Body> = {
  path: /\/chat\/completions$/,
  offeredTools: ({ tools = [] }) => tools.map((tool) => tool.function.name),
  conversation: ({ messages }) =>
    messages.flatMap(({ role, content }) => {
      if (role === 'tool') return [{ result: content }];
      return role === 'user' ? textTurns(content) : [];
    }),
  encode(reply, { model, stream }) {
    const message =
      'tool' in reply
        ? {
            role: 'assistant',
            tool_calls: [
              {
                index: 0,
                id: newId('call_'),
                type: 'function',
                function: { name: reply.tool, arguments: JSON.stringify(reply.args) },
              },
            ],
          }
        : { role: 'assistant', content: reply.text };
    const finish_reason = 'tool' in reply ? 'tool_calls' : 'stop';
    const completion = { id: newId('chatcmpl-'), created: 1, model };
    const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
    if (!stream)
      return json({ ...completion, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage });
    const chunk = { ...completion, object: 'chat.completion.chunk' };
    return eventStream([
      { ...chunk, choices: [{ index: 0, delta: message, finish_reason: null }] },
      { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }], usage },
      '[DONE]',
    ]);
  },
};
