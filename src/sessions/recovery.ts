import { auditDecision, LOST } from '../permissions/reports.ts';
import type { Decision, EventBody } from '../protocol/events.ts';
import type { Work } from '../store/open-work.ts';
import type { Core } from './core.ts';

const MESSAGE = 'The daemon stopped before this was finished.';

function endingOf({ kind, id, sessionId, votes = [] }: Work): EventBody {
  switch (kind) {
    case 'request': {
      const data: Decision = { requestId: id, sessionId, ...LOST, votes, message: MESSAGE };
      return { type: 'permission_resolved', data };
    }
    case 'question':
      return { type: 'question_resolved', data: { sessionId, questionId: id, action: 'cancel' } };
    case 'shell':
      return {
        type: 'user_shell_result',
        data: { sessionId, shellId: id, exitCode: null, signal: null, aborted: true },
      };
    case 'prompt':
      return { type: 'turn_error', data: { sessionId, promptId: id, message: MESSAGE, code: 'agent_lost' } };
  }
}

/** Ends whatever a crash left open, so that no client waits for it and no old vote counts for anything. */
export function recover({ store, registry }: Core): void {
  for (const work of store.openWork.all()) {
    const event = endingOf(work);
    const origin = event.type === 'permission_resolved' ? { promptId: work.origin.promptId } : work.origin;
    if (event.type === 'permission_resolved') store.audit.append(auditDecision(event.data, work.title));
    if (event.type === 'user_shell_result') store.audit.append({ type: 'shell_result', ...event.data });
    registry.find(work.sessionId)?.log.append(event, origin);
    store.openWork.end(work.id);
  }
}
