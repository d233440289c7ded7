import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { isObject, type JsonObject } from '../protocol/acp.ts';
import { AssentError } from '../protocol/errors.ts';
import type { Operation } from '../protocol/operations/define.ts';
import { OPERATIONS, type OperationName } from '../protocol/operations/index.ts';
import type { Feed, Sessions, Subscription } from '../sessions/interface.ts';
import { headerOf } from './gate.ts';
import { readJson, sendJson } from './json.ts';
import type { Exchange, HttpServer } from './server.ts';
import { SseResponse } from './sse.ts';
import { withPacedTurns } from './turn-pacing.ts';

function hangUpSignal(response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  if (response.destroyed) controller.abort();
  else response.once('close', () => controller.abort());
  return controller.signal;
}

async function inputOf({ request, parameters }: Exchange, { output }: Operation, person: string): Promise<JsonObject> {
  if (output === 'events') {
    // The header wins, because an EventSource reconnects with the URL that it started from.
    const after = headerOf(request, 'last-event-id') || parameters.after;
    return { ...parameters, after, epoch: headerOf(request, 'x-qwen-event-epoch') ?? parameters.epoch };
  }
  if (request.method === 'GET') return parameters;
  const body = (await readJson(request, person)) ?? {};
  if (!isObject(body)) throw new AssentError('invalid_request', 'The body must be a JSON object.');
  return { ...body, ...parameters };
}

function stream(response: ServerResponse, feed: Feed): void {
  if (response.destroyed) return;
  let subscription: Subscription | undefined;
  const headers = {
    'x-qwen-event-epoch': feed.epoch,
    'x-qwen-sse-stream-id': randomUUID(),
    ...(feed.lastEventId !== undefined && { 'x-assent-last-event-id': `${feed.lastEventId}` }),
  };
  const sse = new SseResponse(response, headers, {
    drain: () => subscription?.resume(),
    close: () => subscription?.close(),
  });
  subscription = feed.open({
    write: ({ parts }) => parts.map((part) => sse.write(part)).every(Boolean),
    end: () => sse.end(),
  });
}

/** Answers a challenge in a way that only this daemon can. */
export type Prove = (challenge: string) => string;

/** Serves every operation at its routes. */
export function addRestRoutes(server: HttpServer, sessions: Sessions, prove?: Prove): void {
  async function serve(name: OperationName, exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    const operation: Operation = OPERATIONS[name];
    const caller = server.gate.callerOf(request);
    caller.hangUp = () => hangUpSignal(response);
    const result: unknown = await sessions.call(
      name,
      caller,
      await inputOf(exchange, operation, caller.principal.person),
    );
    // Only the session client of `@qwen-code/sdk` sends `connectReason`.
    const paces = exchange.parameters.connectReason !== undefined;
    if (operation.output === 'events') stream(response, paces ? withPacedTurns(result as Feed) : (result as Feed));
    else if (operation.output) sendJson(response, operation.status ?? 200, result);
    else response.writeHead(204).end();
  }

  for (const [name, { route, aliases = [] }] of Object.entries(OPERATIONS) as [OperationName, Operation][]) {
    const wantsStream = ({ request }: Exchange): boolean => request.headers.accept === 'text/event-stream';
    const nameFor = (exchange: Exchange): OperationName =>
      name === 'listPending' && wantsStream(exchange) ? 'followPending' : name;
    for (const path of [route, ...aliases]) server.route(path, (exchange) => serve(nameFor(exchange), exchange));
  }

  server.route('GET /health', (exchange) => {
    const { deep, challenge } = exchange.parameters;
    if (deep !== undefined) return serve('deepHealth', exchange);
    const proof = typeof challenge === 'string' ? prove?.(challenge) : undefined;
    return sendJson(exchange.response, 200, { status: 'ok', proof });
  });
}
