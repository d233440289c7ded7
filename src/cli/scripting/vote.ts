import { AssentError } from '../../protocol/errors.ts';
import { whyCannotVote } from '../../protocol/explain.ts';
import { allowOnce, isRejection, rejectOnce } from '../../protocol/options.ts';
import type { Outcome, PendingRequest } from '../../protocol/permissions.ts';
import { headlineOf } from '../../protocol/tool-call.ts';
import { revealed } from '../../protocol/visible.ts';
import type { AssentClient } from '../../sdk/client.ts';
import { createClient } from '../../sdk/client.ts';
import type { TargetOptions } from '../arguments.ts';
import { requestNamed } from '../client/lookup.ts';
import { Seat } from '../client/seat.ts';
import { findTarget } from '../connect.ts';
import { EXIT, print, printJson } from '../output.ts';

export interface VoteOptions extends TargetOptions {
  json?: boolean;
  comment?: string;
  grant?: boolean;
  option?: string;
}

type Verb = 'approve' | 'reject';

const RECENT_DECISIONS = 200;

function outcomeFor(verb: Verb, { options }: PendingRequest, named: string | undefined): Outcome {
  const fitting = options.filter((option) => isRejection(option) === (verb === 'reject'));
  const usual = verb === 'approve' ? allowOnce(options) : rejectOnce(options);
  const option = named === undefined ? usual : fitting.find(({ optionId }) => optionId === named);
  if (option) return { outcome: 'selected', optionId: option.optionId };
  if (verb === 'reject' && named === undefined) return { outcome: 'cancelled' };
  const problem = named === undefined ? 'No single option allows this just once' : `${named} does not ${verb} this`;
  const choices = fitting.map(({ optionId, kind }) => `${optionId} (${kind})`).join(', ') || 'none';
  throw new AssentError('invalid_request', `${problem}. The choices for --option are: ${choices}.`);
}

/** Tells a request that was decided from one that never was, for those who may read the audit trail. */
async function whyNotWaiting(api: AssentClient, prefix: string): Promise<AssentError> {
  const trail = await api
    .listAudit({ type: 'decision', order: 'desc', limit: RECENT_DECISIONS })
    .catch(() => undefined);
  const decision = trail?.entries.find(({ requestId }) => requestId?.startsWith(prefix));
  return decision
    ? new AssentError('permission_already_resolved', `This request has already been ${decision.outcome}.`)
    : new AssentError('unknown_request', `No request ${prefix} is waiting. \`assent pending\` lists those that are.`);
}

export async function vote(verb: Verb, prefix: string, options: VoteOptions): Promise<void> {
  const target = findTarget(options);
  const api = createClient(target);
  const request = await requestNamed(api, prefix);
  if (!request) throw await whyNotWaiting(api, prefix);

  const outcome = outcomeFor(verb, request, options.option);
  const ballot = { sessionId: request.sessionId, requestId: request.requestId, outcome };
  const seat = new Seat(api, target, request.sessionId);
  try {
    await seat.rejoin();
    const result = await api.vote({ ...ballot, comment: options.comment, grant: options.grant }, seat.as);
    if (result.kind === 'recorded') process.exitCode = EXIT.undecided;
    if (options.json) return printJson({ ...ballot, ...result });
    const done = verb === 'approve' ? 'Allowed' : outcome.outcome === 'selected' ? 'Rejected' : 'Cancelled';
    const state = result.kind === 'recorded' ? `Vote recorded, ${result.votesNeeded} more needed` : done;
    print(`${state}: ${revealed(headlineOf(request.toolCall))}`);
  } catch (error) {
    if (!(error instanceof AssentError) || error.code !== 'permission_forbidden') throw error;
    const why = whyCannotVote(request, { ...(await api.whoAmI()), publicClientId: seat.publicClientId });
    throw new AssentError(error.code, why ?? error.message, error.details);
  } finally {
    await seat.leave();
  }
}
