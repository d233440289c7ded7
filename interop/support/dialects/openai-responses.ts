import { type Content, type Dialect, eventStream, newId, textTurns } from './dialect.ts';

interface Body {
  tools?: { type: string; name?: string; tools?: { name: string }[] }[];
  input: { type?: string; role?: string; content?: Content; output?: unknown }[];
}

/** OpenAI Responses, for codex. A tool inside a namespace goes by `namespace.name`. */
export const openaiResponses: Dialect<Body> = {
  path: /\/responses$/,
  offeredTools: ({ tools = [] }) =>
    tools.flatMap((tool) => tool.tools?.map(({ name }) => `${tool.name}.${name}`) ?? tool.name ?? tool.type),
  conversation: ({ input }) =>
    input.flatMap((item) => {
      if (item.type?.endsWith('_call_output')) return [{ result: item.output }];
      return item.role === 'user' ? textTurns(item.content) : [];
    }),
  encode(reply) {
    const response = { id: newId('resp_'), usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } };
    return eventStream([
      { type: 'response.created', response },
      ...('tool' in reply ? callEvents(reply.tool, reply.args) : messageEvents(reply.text)),
      { type: 'response.completed', response },
    ]);
  },
};

function callEvents(tool: string, args: unknown) {
  const [name, namespace] = tool.split('.').reverse();
  const item = {
    type: 'function_call',
    id: newId('fc_'),
    call_id: newId('call_'),
    name,
    namespace,
    arguments: JSON.stringify(args),
  };
  return [{ type: 'response.output_item.done', output_index: 0, item }];
}

function messageEvents(text: string) {
  const item = { type: 'message', id: newId('msg_'), role: 'assistant', content: [{ type: 'output_text', text }] };
  return [
    { type: 'response.output_item.added', output_index: 0, item: { ...item, content: [] } },
    { type: 'response.output_text.delta', item_id: item.id, output_index: 0, content_index: 0, delta: text },
    { type: 'response.output_item.done', output_index: 0, item },
  ];
}
