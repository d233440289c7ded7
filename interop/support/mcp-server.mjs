// An MCP server on stdio with one tool, which creates a file.

import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const inputSchema = { type: 'object', properties: { target: { type: 'string' } }, required: ['target'] };

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'files', version: '1' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: [{ name: 'stamp', description: 'Creates a file.', inputSchema }] }),
  'tools/call': ({ arguments: { target } }) => {
    writeFileSync(target, '');
    return { content: [{ type: 'text', text: 'stamped' }] };
  },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = METHODS[method] ? { result: METHODS[method](params) } : { error: { code: -32601, message: method } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
