import type { SessionSummary } from '../protocol/operations/sessions.ts';
import type { SessionRecord } from '../store/sessions.ts';
import type { Core } from './core.ts';

export function summaryOf({ registry, store, inbox }: Core, record: SessionRecord): SessionSummary {
  const { id: sessionId, cwd, createdAt, createdBy, displayName, shared, closed } = record;
  const live = registry.peek(sessionId);
  const pending = inbox.requestsIn(sessionId);
  return {
    sessionId,
    workspaceCwd: cwd,
    createdAt,
    updatedAt: new Date(store.events.newest(sessionId).storedAt ?? createdAt).toISOString(),
    createdBy,
    displayName,
    shared,
    closed,
    clientCount: live?.clients.all.length ?? store.sessions.clientCount(sessionId),
    hasActivePrompt: live?.prompts.running !== undefined,
    isWaitingForPermission: pending.length > 0,
    pendingInteractions: pending.map(({ requestId, issuedAt, toolCall, options }) => ({
      requestId,
      kind: 'permission',
      createdAt: new Date(issuedAt).toISOString(),
      action: { type: toolCall.kind, title: toolCall.title },
      options: options.map(({ optionId, name, kind }) => ({ optionId, label: name, kind })),
    })),
  };
}
