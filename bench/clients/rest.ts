import type { IncomingMessage } from 'node:http';
import { createClient, type DaemonEvent } from '../../src/sdk/index.ts';
import type { Daemon } from '../daemon.ts';
import { ALLOW, Driver } from './driver.ts';
import { call, type Endpoint, onEvents, openStream } from './http.ts';

/** An attached client. */
export interface Seat extends Endpoint {
  path: string;
}

export async function attach({ port, token }: Endpoint, sessionScope = 'thread'): Promise<Seat> {
  const { sessionId, clientId } = JSON.parse((await call({ port, token }, 'POST /session', { sessionScope })).text);
  return { port, token, path: `/session/${sessionId}`, headers: { 'x-qwen-client-id': clientId } };
}

/** 2048 is the deepest queue that `qwen serve` grants a reader. */
const eventsOf = (seat: Seat, after?: number): Promise<IncomingMessage> =>
  openStream(seat, `${seat.path}/events?maxQueued=2048`, after === undefined ? {} : { 'last-event-id': after });

function handle({ type, data }: DaemonEvent, driver: Driver, allow: (requestId: string) => Promise<unknown>): void {
  if (type === 'session_update') driver.hear(data.update);
  else if (type === 'permission_request') allow(data.requestId).catch(driver.end);
  else if (type === 'turn_complete') driver.end();
  else if (type === 'turn_error') driver.end(new Error(data.message));
}

export async function drive(seat: Seat): Promise<Driver> {
  const driver = new Driver((prompt) => call(seat, `POST ${seat.path}/prompt`, { prompt }));
  const allow = (requestId: string) => call(seat, `POST ${seat.path}/permission/${requestId}`, ALLOW);
  onEvents((await eventsOf(seat)).on('close', driver.hangUp), (json) => handle(JSON.parse(json), driver, allow));
  return driver;
}

export const overRest = async (daemon: Daemon): Promise<Driver> => drive(await attach(daemon));

export async function overSdk({ url, token, signal }: Daemon): Promise<Driver> {
  const api = createClient({ url, token });
  const { sessionId, clientId, lastEventId } = await api.createSession({ sessionScope: 'thread' });
  const driver = new Driver((prompt) => api.prompt({ sessionId, prompt }, { clientId }));
  const allow = (requestId: string) => api.vote({ sessionId, requestId, ...ALLOW }, { clientId });
  const follow = async (): Promise<void> => {
    const events = api.followSession({ sessionId, after: lastEventId }, { clientId, signal });
    for await (const event of events) handle(event, driver, allow);
  };
  follow().catch(driver.end);
  return driver;
}

const TURN_END = 'event: turn_complete';

/** A reader that counts finished turns without parsing, so that many of them cost the benchmark little. */
export async function countTurns(seat: Seat, after?: number): Promise<{ turns: number; stream: IncomingMessage }> {
  const reader = { turns: 0, stream: await eventsOf(seat, after) };
  const overlap = TURN_END.length - 1;
  let tail = '';
  reader.stream.on('data', (text: string) => {
    if ((tail + text.slice(0, overlap)).includes(TURN_END)) reader.turns++;
    for (let at = text.indexOf(TURN_END); at >= 0; at = text.indexOf(TURN_END, at + 1)) reader.turns++;
    tail = (tail + text.slice(-overlap)).slice(-overlap);
  });
  return reader;
}
