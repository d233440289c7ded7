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

/** Counts a mark in text that arrives in pieces. */
function counterOf(mark: string): (text: string) => number {
  const overlap = mark.length - 1;
  let tail = '';
  return (text) => {
    let count = (tail + text.slice(0, overlap)).includes(mark) ? 1 : 0;
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + mark.length)) count++;
    tail = (tail + text.slice(-overlap)).slice(-overlap);
    return count;
  };
}

export interface Counter {
  turns: number;
  events: number;
  stream: IncomingMessage;
}

/** A reader that counts events and finished turns without parsing, so that many of them cost the benchmark little. */
export async function countTurns(seat: Seat, after?: number): Promise<Counter> {
  const reader = { turns: 0, events: 0, stream: await eventsOf(seat, after) };
  const [turnsIn, eventsIn] = [counterOf('event: turn_complete'), counterOf('\nid: ')];
  reader.stream.on('data', (text: string) => {
    reader.turns += turnsIn(text);
    reader.events += eventsIn(text);
  });
  return reader;
}

export function requireEvents(readers: Counter[], expected: number): void {
  const short = readers.find(({ events }) => events !== expected);
  if (short) throw new Error(`A reader got ${short.events} of ${expected} events.`);
}

/** The prompt's echo, the chunks and the end. */
export const eventsOfStream = (chunks: number): number => chunks + 2;
/** The prompt's echo, each request and its decision, the agent's report and the end. */
export const eventsOfApprovals = (approvals: number): number => 2 * approvals + 3;
