// An editor shows only what ACP has a form for. This puts the rest of what its user must know into words.

import type { SessionUpdate } from '../protocol/acp.ts';
import type { DaemonEvent, Decision } from '../protocol/events.ts';
import { awaitedBy, describeOutcome, voterIn } from '../protocol/explain.ts';
import type { PendingRequest } from '../protocol/permissions.ts';
import { headlineOf } from '../protocol/tool-call.ts';
import { visible } from '../protocol/visible.ts';
import type { Profile } from './profile.ts';

const MAX_HEADLINE_LENGTH = 120;

export interface Remark {
  severity: 'info' | 'warning' | 'error';
  text: string;
}

const info = (text: string): Remark => ({ severity: 'info', text });
export const warning = (text: string): Remark => ({ severity: 'warning', text });

function quoted(toolCall: Decision['toolCall']): string {
  const headline = headlineOf(toolCall ?? {});
  return `“${headline.length > MAX_HEADLINE_LENGTH ? `${headline.slice(0, MAX_HEADLINE_LENGTH)}…` : headline}”`;
}

function onTally(request: PendingRequest, me: Profile): Remark | undefined {
  const voter = voterIn(request, me);
  if (!request.votes.some((vote) => vote.voter === voter)) return undefined;
  const awaited = awaitedBy(request);
  const state =
    awaited.length > 0
      ? `Waiting for ${request.votesNeeded} more, from ${awaited.join(', ')}.`
      : 'The votes are split. Waiting for someone to change sides or cancel, in the console or the terminal.';
  return info(`Your vote on ${quoted(request.toolCall)} is counted. ${state}`);
}

function onDecision(decision: Decision, request: PendingRequest | undefined, me: Profile): Remark | undefined {
  const { voterClientId, votes, effect, toolCall = request?.toolCall } = decision;
  const decidedAlone = voterClientId === me.publicClientId && votes.length <= 1;
  const allowedByRule = effect === 'allowed' && votes.length === 0;
  if (decidedAlone || allowedByRule) return undefined;
  return (effect === 'allowed' ? info : warning)(`${quoted(toolCall)}: ${describeOutcome(decision)}`);
}

/** `request` is the one that the event is about, if any. */
export function remarkOn(event: DaemonEvent, request: PendingRequest | undefined, me: Profile): Remark | undefined {
  const isMine = event.originatorClientId === me.publicClientId;
  switch (event.type) {
    case 'permission_partial_vote':
      return request && onTally(request, me);
    case 'permission_resolved':
      return onDecision(event.data, request, me);
    case 'pending_prompt_added':
      return isMine ? info('Your prompt is queued behind a turn that is running.') : undefined;
    case 'turn_error':
      return isMine ? undefined : { severity: 'error', text: `The turn failed: ${event.data.message}` };
    case 'stream_error':
      return { severity: 'error', text: event.data.error };
    case 'notice':
      return warning(event.data.message);
    case 'tool_call_unasked':
      return warning(`The agent ran ${quoted(event.data.toolCall)} without asking.`);
    case 'state_resync_required':
      return warning('Part of this session’s history is no longer stored.');
    case 'session_closed':
      return isMine ? undefined : warning('This session has been closed.');
    default:
      return undefined;
  }
}

export function updateSaying({ severity, text }: Remark, { showsNotices }: Profile): SessionUpdate {
  const title = visible(text);
  if (showsNotices) return { sessionUpdate: 'notice', severity, title };
  // Editors render a message as Markdown, where a command could otherwise turn into a link or hide a part of itself.
  const literal = title.replace(/[\\`*[\]<>&~]|(?<!\w)_/g, '\\$&');
  const content = { type: 'text', text: `\n\n> **Assent:** ${literal}\n\n` };
  return { sessionUpdate: 'agent_message_chunk', content, _meta: { assent: { severity } } };
}
