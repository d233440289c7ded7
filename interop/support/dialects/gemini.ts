import { type Dialect, eventStream, json } from './dialect.ts';

interface Body {
  tools?: { functionDeclarations?: { name: string }[] }[];
  contents: { role: string; parts: { text?: string; functionResponse?: { response: unknown } }[] }[];
}

/** Gemini generateContent, for gemini. */
export const gemini: Dialect<Body> = {
  path: /:(streamG|g)enerateContent$/,
  offeredTools: ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
  conversation: ({ contents }) =>
    contents
      .filter(({ role }) => role === 'user')
      .flatMap(({ parts }) => parts)
      .map(({ text = '', functionResponse }) => (functionResponse ? { result: functionResponse.response } : { text })),
  encode(reply, _body, path) {
    const part = 'tool' in reply ? { functionCall: { name: reply.tool, args: reply.args } } : reply;
    const response = {
      candidates: [{ index: 0, finishReason: 'STOP', content: { role: 'model', parts: [part] } }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 },
    };
    return path.includes(':stream') ? eventStream([response]) : json(response);
  },
};
