import { randomUUID } from 'node:crypto';
import { text as readAll } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isObject } from '../../protocol/acp.ts';
import { AssentError } from '../../protocol/errors.ts';
import type { DaemonEvent } from '../../protocol/events.ts';
import type { Output } from '../../protocol/operations/index.ts';
import { headlineOf, wordsIn } from '../../protocol/tool-call.ts';
import { revealed, visible } from '../../protocol/visible.ts';
import type { AssentClient } from '../../sdk/client.ts';
import { createClient } from '../../sdk/client.ts';
import type { TargetOptions } from '../arguments.ts';
import { chooseSession, shortId } from '../client/lookup.ts';
import { Seat } from '../client/seat.ts';
import { findTarget } from '../connect.ts';
import { outcomeOf } from '../display/terms.ts';
import { EXIT, exitCodeOf, print, printJson, remark } from '../output.ts';

export interface PromptOptions extends TargetOptions {
  json?: boolean;
  session?: string;
  new?: boolean;
  wait: boolean;
  idempotencyKey?: string;
}

const RETRY_MS = 500;
/** Long enough for a restart, and short enough that a script does not hang on a daemon that is gone. */
const MAX_OUTAGE_MS = 30_000;
const SIGNAL_EXITS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;

async function textFrom(words: string[]): Promise<string> {
  const given = words.length > 0 ? words : process.stdin.isTTY ? [] : ['-'];
  const piped = given.includes('-') ? await readAll(process.stdin) : '';
  const text = given.map((word) => (word === '-' ? piped : word)).join(' ');
  if (text.trim() === '') throw new AssentError('invalid_request', 'Give the prompt as arguments, or on stdin.');
  return text;
}

async function submit(seat: Seat, text: string, idempotencyKey: string): Promise<Output<'prompt'>> {
  for (const giveUpAt = Date.now() + MAX_OUTAGE_MS; ; await sleep(RETRY_MS)) {
    try {
      return await seat.prompt(text, idempotencyKey);
    } catch (error) {
      if (exitCodeOf(error) !== EXIT.unreachable) throw error;
      if (Date.now() < giveUpAt) continue;
      remark(`The prompt may have arrived. To send it again safely, add --idempotency-key ${idempotencyKey}`);
      throw error;
    }
  }
}

function remarkOn({ type, data }: DaemonEvent, seat: Seat): void {
  if (type === 'permission_request') {
    remark(`Request ${shortId(data.requestId)} is waiting: ${revealed(headlineOf(data.toolCall))}`);
  } else if (type === 'permission_resolved')
    remark(`Request ${shortId(data.requestId)}: ${outcomeOf(data, seat.publicClientId)}`);
  else if (type === 'question_asked')
    remark(`The agent has a question. Answer it in: assent watch ${shortId(data.sessionId)}`);
  else if (type === 'notice') remark(data.message);
}

/** Passes on what the agent says in this turn, and returns why it stopped. */
async function followTurn(
  api: AssentClient,
  seat: Seat,
  { promptId, lastEventId, eventEpoch }: Output<'prompt'>,
  say: (text: string) => void,
): Promise<string> {
  const gone = new AbortController();
  let outage: NodeJS.Timeout | undefined;
  const onState = (state: string): void => {
    if (state === 'connected') clearTimeout(outage);
    outage = state === 'connected' ? undefined : (outage ?? setTimeout(() => gone.abort(), MAX_OUTAGE_MS).unref());
  };
  const cursor = { sessionId: seat.sessionId, after: lastEventId, epoch: eventEpoch };
  let position: 'start' | 'in a message' | 'after a message' = 'start';
  for await (const event of api.followSession(cursor, { ...seat.as, signal: gone.signal, onState })) {
    const { type, data } = event;
    if (type === 'state_resync_required') throw new Error('The events of this turn are no longer kept.');
    if (event.promptId !== promptId) continue;
    if (type === 'turn_complete') return data.stopReason;
    if (type === 'turn_error') throw new Error(`The turn failed: ${data.message} [${data.code}]`);
    const update = type === 'session_update' ? data.update : undefined;
    if (update?.sessionUpdate === 'agent_message_chunk' && isObject(update.content)) {
      say((position === 'after a message' ? '\n\n' : '') + wordsIn(update.content.text));
      position = 'in a message';
    } else if (position !== 'start' && (update?.sessionUpdate === 'tool_call' || type === 'permission_request')) {
      position = 'after a message';
    }
    remarkOn(event, seat);
  }
  if (gone.signal.aborted) throw new AssentError('unreachable', 'The daemon went away before the turn ended.');
  return 'session_closed';
}

export async function prompt(words: string[], options: PromptOptions): Promise<void> {
  const target = findTarget(options);
  const text = await textFrom(words);
  const api = createClient(target);
  const sessionId = await chooseSession(api, options.session, options.new);
  const seat = new Seat(api, target, sessionId);
  for (const [signal, code] of Object.entries(SIGNAL_EXITS)) {
    process.once(signal, () => void seat.leave().then(() => process.exit(code)));
  }
  let answer = '';
  try {
    await seat.take();
    const receipt = await submit(seat, text, options.idempotencyKey ?? randomUUID());
    const { promptId } = receipt;
    if (!options.wait) return options.json ? printJson({ sessionId, promptId }) : print(`Sent to session ${sessionId}`);
    const stopReason = await followTurn(api, seat, receipt, (piece) => {
      answer += piece;
      if (!options.json) process.stdout.write(visible(piece, { multiline: true }));
    });
    if (options.json) printJson({ sessionId, promptId, stopReason, answer });
    if (stopReason === 'end_turn') return;
    remark(`The turn ended early: ${stopReason}`);
    process.exitCode = EXIT.unfinished;
  } finally {
    if (!options.json && answer !== '' && !answer.endsWith('\n')) print();
    await seat.leave();
  }
}
