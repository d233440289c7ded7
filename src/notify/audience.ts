import { voterIn, whyCannotVote } from '../protocol/explain.ts';
import type { Inbox } from '../protocol/inbox.ts';
import { mayActAs, type Role } from '../protocol/roles.ts';

/** Who is behind a push subscription, as things stand now. */
export interface Listener {
  name: string;
  role: Role;
  /** Whether the browser reaches the daemon from the daemon's own machine. */
  loopback: boolean;
  /** The device's clients on the session in question. They matter only while voters are clients. */
  publicClientIds: readonly string[];
}

/** Whether the request or question with this id still waits for something that the listener can give. */
export function awaits({ requests, questions }: Inbox, id: string, listener: Listener): boolean {
  const request = requests.get(id);
  if (!request) return questions.has(id) && mayActAs(listener.role, 'requester');
  // A device with no client yet can still vote where newcomers may.
  const clientIds = listener.publicClientIds.length > 0 ? listener.publicClientIds : [undefined];
  return clientIds.some((publicClientId) => {
    const me = { ...listener, publicClientId };
    const hasVoted = request.votes.some(({ voter }) => voter === voterIn(request, me));
    return !hasVoted && whyCannotVote(request, me) === undefined;
  });
}
