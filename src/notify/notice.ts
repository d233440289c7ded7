// What a notification says, whichever way it travels.

import type { JsonObject, ToolCall } from '../protocol/acp.ts';
import type { DaemonEvent, EventData } from '../protocol/events.ts';
import { describeOutcome } from '../protocol/explain.ts';
import type { PermissionRequest, Question } from '../protocol/permissions.ts';
import { diffsOf, headlineOf } from '../protocol/tool-call.ts';
import { excerptOf } from './excerpt.ts';

/** All its text is fit to show. */
export interface Notice {
  kind: 'request' | 'question';
  state: 'waiting' | 'resolved';
  /** Of the request or question. */
  id: string;
  sessionId: string;
  at: number;
  deadline: number | null;
  title: string;
  /** What the agent asks. */
  summary: string;
  clipped: boolean;
  url: string;
  sessionUrl: string;
  /** For programs. */
  details: JsonObject;
}

export type Waiting = Extract<DaemonEvent, { type: 'permission_request' | 'question_asked' }>;
export type Ending = Extract<DaemonEvent, { type: 'permission_resolved' | 'question_resolved' }>;

const QUESTION_TITLE = 'The agent has a question';
const ANSWERS = { accept: 'Answered', decline: 'Declined', cancel: 'Cancelled' } as const;

export const isWaiting = (event: DaemonEvent): event is Waiting =>
  event.type === 'permission_request' || event.type === 'question_asked';

export const isEnding = (event: DaemonEvent): event is Ending =>
  event.type === 'permission_resolved' || event.type === 'question_resolved';

export const idOf = ({ data }: Waiting | Ending): string => ('requestId' in data ? data.requestId : data.questionId);

/** The agent chooses the title, so the files that an edit touches are named too. */
function actionOf(call: ToolCall): string {
  const headline = headlineOf(call);
  const paths = [...new Set(diffsOf(call).map(({ path }) => path))];
  return paths.length > 0 ? `${headline} (${paths.join(', ')})` : headline;
}

interface Gist extends Pick<Notice, 'kind' | 'title' | 'details'> {
  asked: string;
}

function gistOfRequest(request: PermissionRequest): Gist {
  const { toolCall, question, policy, quorum, electorate, prompter } = request;
  const approval = quorum > 1 ? `${quorum} approvals needed` : 'Approval needed';
  return {
    kind: 'request',
    title: question ? QUESTION_TITLE : approval,
    asked: actionOf(toolCall),
    details: { policy, quorum, electorate, prompter },
  };
}

function gistOfQuestion({ request: { message } }: Question): Gist {
  return { kind: 'question', title: QUESTION_TITLE, asked: typeof message === 'string' ? message : '', details: {} };
}

/** A phone cuts a long text short by itself, so the title too says when it is not the whole. */
export function waitingNotice(event: Waiting, baseUrl: string): Notice {
  const { kind, title, asked, details } =
    event.type === 'permission_request' ? gistOfRequest(event.data) : gistOfQuestion(event.data);
  const { sessionId, issuedAt: at, deadline } = event.data;
  const { text, clipped } = excerptOf(asked.trim() === '' ? '(no description)' : asked);
  const id = idOf(event);
  const sessionUrl = `${baseUrl}/#/sessions/${encodeURIComponent(sessionId)}`;
  return {
    kind,
    state: 'waiting',
    id,
    sessionId,
    at,
    deadline,
    title: clipped ? `${title} (text clipped)` : title,
    summary: text,
    clipped,
    url: kind === 'request' ? `${baseUrl}/#/requests/${encodeURIComponent(id)}` : sessionUrl,
    sessionUrl,
    details,
  };
}

function describeAnswer({ action, answeredBy }: EventData['question_resolved']): string {
  return `${ANSWERS[action]}${answeredBy ? ` by ${answeredBy}` : ''}`;
}

/** `waiting` is the notice of what the event ends. */
export function outcomeNotice(waiting: Notice, { type, data, _meta }: Ending): Notice {
  const resolved = { ...waiting, state: 'resolved', at: _meta.serverTimestamp } as const;
  if (type === 'question_resolved') {
    return { ...resolved, title: describeAnswer(data), details: { action: data.action, answeredBy: data.answeredBy } };
  }
  const { effect, reason, decidedBy } = data;
  const details = { ...waiting.details, effect, reason, decidedBy };
  return { ...resolved, title: excerptOf(describeOutcome(data)).text, details };
}
