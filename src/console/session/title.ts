import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import { useAccount } from '../state/account.ts';
import { useQuery } from '../state/hooks.ts';
import { line } from '../ui/text.tsx';

export const titleOf = ({ displayName, shared }: Partial<SessionSummary>): string =>
  line(displayName ?? (shared ? 'Shared session' : 'Session'));

/** Names the sessions in which something waits. */
export function useSessionTitles(): (sessionId: string) => string {
  const { api, inbox, settled } = useAccount();
  const requests = [...[...settled.values()].map(({ request }) => request), ...inbox.requests.values()];
  const ids = new Set([...requests, ...inbox.questions.values()].map(({ sessionId }) => sessionId));
  const { data } = useQuery(
    async () => (ids.size > 0 ? (await api.listSessions()).sessions : []),
    [[...ids].sort().join()],
  );
  return (sessionId) => {
    const summary = data?.find((session) => session.sessionId === sessionId);
    return `${titleOf(summary ?? {})}${summary?.node ? ` on ${summary.node}` : ''}`;
  };
}
