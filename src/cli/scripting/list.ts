import { AssentError } from '../../protocol/errors.ts';
import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import type { PendingRequest } from '../../protocol/permissions.ts';
import { diffsOf, headlineOf, wordsIn } from '../../protocol/tool-call.ts';
import { revealed } from '../../protocol/visible.ts';
import type { TargetOptions } from '../arguments.ts';
import { connect } from '../connect.ts';
import { allSessions, expand, shortId } from '../lookup.ts';
import { duration, print, printJson, printTable } from '../output.ts';
import { nameOf, termsOf, timeLeft } from '../terms.ts';

export interface ListOptions extends TargetOptions {
  json?: boolean;
  all?: boolean;
}

function stateOf({ closed, isWaitingForPermission, hasActivePrompt }: SessionSummary): string {
  if (closed) return 'closed';
  if (isWaitingForPermission) return 'waiting';
  return hasActivePrompt ? 'working' : 'idle';
}

export async function listSessions(options: ListOptions): Promise<void> {
  const sessions = (await allSessions(connect(options))).filter(({ closed }) => options.all || !closed);
  if (options.json) return printJson({ sessions });
  if (sessions.length === 0) return print('No sessions are open. Start one with `assent watch` or `assent prompt`.');
  printTable(
    ['SESSION', 'STATE', 'KIND', 'CLIENTS', 'ACTIVE', 'NAME'],
    sessions.map((session) => [
      shortId(session.sessionId),
      stateOf(session),
      session.shared ? 'shared' : 'thread',
      session.clientCount,
      `${duration(Date.now() - Date.parse(session.updatedAt))} ago`,
      session.displayName,
    ]),
  );
}

async function printInFull(request: PendingRequest): Promise<void> {
  const { evidenceOf } = await import('../evidence.ts');
  print(`Request ${request.requestId} in session ${shortId(request.sessionId)}, ${timeLeft(request.deadline)}`);
  for (const { text, style } of evidenceOf(request.toolCall)) print(`│ ${text.replaceAll('\t', '⇥   ')}`, style);
  for (const line of termsOf(request)) print(line);
  print(`Options: ${request.options.map((option) => `${option.optionId} (${nameOf(option)})`).join(', ')}`, 'dim');
}

function summaryOf({ toolCall }: PendingRequest): string {
  const paths = diffsOf(toolCall).map(({ path }) => path);
  return revealed(headlineOf(toolCall) + (paths.length > 0 ? ` [changes ${paths.join(', ')}]` : ''));
}

export async function listPending(prefix: string | undefined, options: ListOptions): Promise<void> {
  const { pending, questions } = await connect(options).listPending();
  if (prefix !== undefined) {
    const requestId = expand(
      prefix,
      pending.map((request) => request.requestId),
    );
    const request = pending.find((candidate) => candidate.requestId === requestId);
    if (!request) throw new AssentError('unknown_request', `No request ${prefix} is waiting.`);
    return options.json ? printJson(request) : printInFull(request);
  }
  if (options.json) return printJson({ pending, questions });
  if (pending.length + questions.length === 0) return print('Nothing is waiting.');
  printTable(
    ['REQUEST', 'SESSION', 'POLICY', 'VOTES', 'TIME', 'ACTION'],
    [
      ...pending.map((request) => [
        shortId(request.requestId),
        shortId(request.sessionId),
        request.policy,
        `${request.quorum - request.votesNeeded}/${request.quorum}`,
        timeLeft(request.deadline),
        summaryOf(request),
      ]),
      ...questions.map(({ sessionId, deadline, request }) => [
        undefined,
        shortId(sessionId),
        'question',
        undefined,
        timeLeft(deadline),
        revealed(wordsIn(request.message)),
      ]),
    ],
  );
  print(
    'These are summaries. `assent pending REQUEST` shows all of one; `assent watch SESSION` answers questions.',
    'dim',
  );
}
