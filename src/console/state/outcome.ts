import type { ToolCall } from '../../protocol/acp.ts';
import type { AssentClient, AuditEntry, Decision } from '../../sdk/index.ts';

const RECENT_EVENTS = 500;

/** A `decision` entry of the audit trail, as the event that announced it. */
function decisionIn(entry: AuditEntry): Decision {
  const { optionId, outcome: effect, person: decidedBy, votes = [] } = entry;
  const outcome = typeof optionId === 'string' ? { outcome: 'selected', optionId } : { outcome: 'cancelled' };
  return { ...entry, votes, outcome, effect, decidedBy } as unknown as Decision;
}

/** Takes an approver. */
export async function findInAudit(
  api: AssentClient,
  requestId: string,
): Promise<{ toolCall: ToolCall | undefined; decision: Decision | undefined }> {
  const entryOf = async (type: 'request' | 'decision'): Promise<AuditEntry | undefined> =>
    (await api.listAudit({ requestId, type, limit: 1 })).entries[0];
  const [request, decision] = await Promise.all([entryOf('request'), entryOf('decision')]);
  return { toolCall: request?.toolCall as ToolCall | undefined, decision: decision && decisionIn(decision) };
}

/** For those who may not read the audit trail. */
export async function findInHistory(
  api: AssentClient,
  sessionId: string,
  requestId: string,
): Promise<Decision | undefined> {
  const { events } = await api.sessionHistory({ sessionId, limit: RECENT_EVENTS });
  const decisions = events.flatMap(({ type, data }) => (type === 'permission_resolved' ? [data] : []));
  return decisions.find((decision) => decision.requestId === requestId);
}
