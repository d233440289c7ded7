import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import type { PendingRequest } from '../../protocol/permissions.ts';
import { diffsOf, headlineOf, wordsIn } from '../../protocol/tool-call.ts';
import { revealed } from '../../protocol/visible.ts';
import type { TargetOptions } from '../arguments.ts';
import { allSessions, shortId } from '../client/lookup.ts';
import { connect } from '../connect.ts';
import { timeLeft } from '../display/terms.ts';
import { duration, print, printJson, printTable } from '../output.ts';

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

function summaryOf({ toolCall }: PendingRequest): string {
  const paths = diffsOf(toolCall).map(({ path }) => path);
  return revealed(headlineOf(toolCall) + (paths.length > 0 ? ` [changes ${paths.join(', ')}]` : ''));
}

export async function listPending(options: ListOptions): Promise<void> {
  const { pending, questions } = await connect(options).listPending();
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
