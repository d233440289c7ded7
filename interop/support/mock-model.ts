import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json as readJson } from 'node:stream/consumers';
import { anthropic } from './dialects/anthropic.ts';
import { type Dialect, type Encoded, json } from './dialects/dialect.ts';
import { gemini } from './dialects/gemini.ts';
import { openaiChat } from './dialects/openai-chat.ts';
import { openaiResponses } from './dialects/openai-responses.ts';
import { type Decision, decide } from './script.ts';

const DIALECTS: readonly Dialect[] = [openaiChat, openaiResponses, anthropic, gemini];

export interface ModelCall extends Decision {
  offeredTools: string[];
  body: unknown;
}

export interface MockModel {
  url: string;
  /** Every completion asked for so far, oldest first. */
  calls: readonly ModelCall[];
  /** Whether the text was anywhere in a request. */
  hasSeen(text: string): boolean;
  close(): void;
}

/** Starts a model server on a free loopback port. Prompts script its answers: see `script.ts`. */
export async function startMockModel(): Promise<MockModel> {
  const calls: ModelCall[] = [];
  const server = createServer((request, response) => {
    answer(request, response, calls).catch((error) => send(response, 400, json({ error: { message: String(error) } })));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    calls,
    hasSeen: (text) => calls.some(({ body }) => JSON.stringify(body).includes(text)),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

async function answer(request: IncomingMessage, response: ServerResponse, calls: ModelCall[]): Promise<void> {
  const [path = ''] = (request.url ?? '').split('?');
  if (/count_?tokens$/i.test(path)) return send(response, 200, json({ input_tokens: 10, totalTokens: 10 }));
  const dialect = DIALECTS.find((candidate) => candidate.path.test(path));
  if (!dialect) return send(response, 404, json({ error: { message: 'not mocked' } }));

  const body = await readJson(request);
  const offeredTools = dialect.offeredTools(body);
  const decision = decide(dialect.conversation(body), offeredTools);
  calls.push({ ...decision, offeredTools, body });
  if (decision.reply) send(response, 200, dialect.encode(decision.reply, body, path));
}

function send(response: ServerResponse, status: number, { contentType, text }: Encoded): void {
  response.writeHead(status, { 'content-type': contentType }).end(text);
}
