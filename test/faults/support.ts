import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import type { AssentClient, DaemonEvent, Input } from '../../src/sdk/index.ts';
import { type DaemonOptions, startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

/** `FAULTS=full` runs every scenario at its full size, and `SEED` picks other random choices. */
export const FULL = process.env.FAULTS === 'full';
export const SEED = Number(process.env.SEED ?? 1);
export const sized = (short: number, full: number): number => (FULL ? full : short);
export const LONG = { timeout: sized(3, 30) * 60_000 };

export const UNRULY_AGENT = [process.execPath, fileURLToPath(new URL('unruly-agent.mjs', import.meta.url))];

/** The daemon dies if its heap passes this. Buffers lie outside the heap, so check `peakMb` too. */
export const CAPPED_HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };

export const times = <T>(count: number, make: (index: number) => T) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

export const linesOf = (file: string): string[] =>
  existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];

function statusOf(pid: number | string | undefined): string {
  try {
    return readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    return '';
  }
}

/** An orphan stays a zombie where nothing reaps it, as in many containers. */
export const isRunning = (pid: number | string | undefined): boolean => /^State:\s+[^Z\s]/m.test(statusOf(pid));

const megabytes = ({ child }: TestDaemon, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(statusOf(child.pid))?.[1]) / 1024;
export const residentMb = (daemon: TestDaemon): number => megabytes(daemon, 'VmRSS');
export const peakMb = (daemon: TestDaemon): number => megabytes(daemon, 'VmHWM');

/** A daemon, the owner attached to its shared session, and that session's events. */
export async function startSession(options: DaemonOptions = {}) {
  const daemon = await startDaemon(options);
  const owner = await Member.attach(daemon.api());
  return { daemon, owner, sessionId: owner.sessionId, watcher: await owner.watch() };
}

export const misbehave = ({ api, sessionId, as }: Member, how: string, argument?: unknown) =>
  api.prompt({ sessionId, prompt: [{ type: 'text', text: JSON.stringify([how, argument]) }] }, as);

export async function expectToApprove(member: Member): Promise<void> {
  const watcher = await member.watch();
  await member.vote(await member.raise(watcher), 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  watcher.close();
}

export async function wholeAudit(api: AssentClient, filter: Input<'listAudit'> = {}) {
  const { entries, nextCursor } = await api.listAudit({ ...filter, limit: 1000 });
  return nextCursor === undefined
    ? entries
    : [...entries, ...(await wholeAudit(api, { ...filter, cursor: nextCursor }))];
}

export async function storedEvents(
  api: AssentClient,
  sessionId: string,
  after: number | string = 0,
): Promise<DaemonEvent[]> {
  const events: DaemonEvent[] = [];
  for await (const event of api.followSession({ sessionId, after })) {
    if (event.type === 'replay_complete') break;
    events.push(event);
  }
  return events;
}

/** A session's stream on a socket of its own, which reads nothing until it is given a `data` listener. */
export async function rawStream(daemon: TestDaemon, sessionId: string, headers = {}): Promise<IncomingMessage> {
  const options = { agent: false, headers: { authorization: `Bearer ${daemon.token}`, ...headers } };
  const request = get(`${daemon.url}/session/${sessionId}/events`, options).on('error', () => {});
  const [response] = await once(request, 'response');
  return response.on('error', () => {});
}

/** Reads a stream without keeping it, and counts the events that do not follow the one before. */
export function follow(response: IncomingMessage, after?: number) {
  onTestFinished(() => void response.destroy());
  const progress = { lastId: after, gaps: 0, turns: 0 };
  let rest = '';
  response.setEncoding('latin1').on('data', (text: string) => {
    const frames = (rest + text).split('\n\n');
    rest = frames.pop() ?? '';
    for (const frame of frames) {
      const [, id, type] = /^id: (\d+)\nevent: (\w+)/.exec(frame) ?? [];
      if (id === undefined) continue;
      if (progress.lastId !== undefined && Number(id) !== progress.lastId + 1) progress.gaps++;
      if (type === 'turn_complete') progress.turns++;
      progress.lastId = Number(id);
    }
  });
  return progress;
}
