import type { JsonObject } from '../protocol/acp.ts';
import { AssentError, type ErrorCode, messageOf } from '../protocol/errors.ts';
import { whyCannotVote } from '../protocol/explain.ts';
import { Inbox } from '../protocol/inbox.ts';
import { allowOnce } from '../protocol/options.ts';
import type { PendingRequest, PermissionOption, Question } from '../protocol/permissions.ts';
import { mayActAs } from '../protocol/roles.ts';
import { objectAt, type RpcResponse } from './jsonrpc.ts';
import { warning } from './narration.ts';
import type { Call } from './peer.ts';
import type { Seat } from './seat.ts';

const GRANT_OPTION = {
  optionId: '_assent_grant',
  name: 'Allow exactly this for the rest of the session',
  kind: 'allow_always',
};

const TOO_LATE: ErrorCode[] = [
  'permission_already_resolved',
  'unknown_request',
  'unknown_question',
  'session_not_found',
];
const REFUSED: ErrorCode[] = ['permission_forbidden', 'role_forbidden', 'limit_exceeded'];

const isOneOf = (codes: ErrorCode[], error: unknown): error is AssentError =>
  error instanceof AssentError && codes.includes(error.code);

/** The agent's option that a vote for a grant stands for, if the request can have a grant. */
function grantedOption({ grantable, options }: PendingRequest): PermissionOption | undefined {
  const isTaken = options.some(({ optionId }) => optionId === GRANT_OPTION.optionId);
  return grantable && !isTaken ? allowOnce(options) : undefined;
}

interface Ask {
  /** Undefined if the client was only told. */
  rpcId: string | undefined;
  message: JsonObject;
  state: 'open' | 'answered' | 'cancel-failed';
  /** The latest answer, on its way to the daemon. */
  delivery?: Promise<void>;
}

/** Keeps the requests that are open at a client in step with what is waiting in its session. */
export class Asks {
  readonly inbox = new Inbox();
  /** By the daemon's request or question id. */
  readonly #asks = new Map<string, Ask>();

  constructor(
    private readonly seat: Seat,
    private readonly nextNumber: () => number,
  ) {}

  /** Withdraws what is settled and asks what is new. `again` repeats what is open, for a stream that may have lost it. */
  sync({ again = false, eventId }: { again?: boolean; eventId?: number | undefined } = {}): void {
    const { requests, questions } = this.inbox;
    for (const [id, { rpcId, message, state }] of this.#asks) {
      if (!requests.has(id) && !questions.has(id)) {
        this.#asks.delete(id);
        if (rpcId && state === 'open') this.seat.send({ method: '$/cancel_request', params: { requestId: rpcId } });
      } else if (again && state === 'open') this.seat.send(message);
    }
    for (const [id, waiting] of [...requests, ...questions]) {
      if (this.#asks.has(id)) continue;
      const message = 'requestId' in waiting ? this.#permissionMessage(waiting) : this.#questionMessage(waiting);
      this.#asks.set(id, { rpcId: message.id as string | undefined, message, state: 'open' });
      this.seat.send(message, eventId);
    }
  }

  /** Does nothing unless the response is about something that still waits. A second answer is a second vote. */
  answer(response: RpcResponse, call: Call): void {
    const [id, ask] = [...this.#asks].find(([, { rpcId }]) => rpcId === response.id) ?? [];
    if (id === undefined || !ask) return;
    ask.state = 'answered';
    const request = this.inbox.requests.get(id);
    if (request) ask.delivery = this.#vote(ask, request, response, call);
    else if (this.inbox.questions.has(id) && !response.failed) {
      ask.delivery = this.#answerQuestion(id, objectAt(response.result), call);
    }
  }

  /** Votes as this client. A choice of the extra option is a vote for the agent's own, with `grant`. */
  cast(vote: JsonObject, call: Call): Promise<unknown> {
    const request = this.inbox.requests.get(vote.requestId as string);
    const outcome = objectAt(vote.outcome);
    const option = request && outcome.optionId === GRANT_OPTION.optionId && grantedOption(request);
    const grant = option ? { outcome: { ...outcome, optionId: option.optionId }, grant: true } : {};
    return call('vote', { ...vote, ...grant, sessionId: this.seat.sessionId }, this.seat.as);
  }

  /** Withdraws everything, which decides nothing. Answers already given still arrive, and a failed cancel is retried. */
  async close(call: Call): Promise<void> {
    const finishing = [...this.#asks].map(async ([requestId, ask]) => {
      await ask.delivery;
      if (ask.state === 'cancel-failed') await this.#cancel(ask, requestId, call);
    });
    this.inbox.apply({ type: 'pending_snapshot', data: { pending: [], questions: [] } });
    this.sync();
    await Promise.all(finishing);
  }

  #permissionMessage(request: PendingRequest): JsonObject {
    const { role } = this.seat.me;
    if (!mayActAs(role, 'requester')) return told('permission_request', request);
    const { requestId, sessionId, toolCall, options, policy, quorum, electorate, deadline } = request;
    const offersGrant = mayActAs(role, 'approver') && grantedOption(request);
    const params = {
      sessionId,
      toolCall,
      options: offersGrant ? [...options, GRANT_OPTION] : options,
      _meta: { qwen: { requestId }, assent: { policy, quorum, electorate, deadline } },
    };
    return { id: `_qwen_perm_${this.nextNumber()}`, method: 'session/request_permission', params };
  }

  #questionMessage(question: Question): JsonObject {
    const { role, questionModes } = this.seat.me;
    const { request, questionId } = question;
    if (mayActAs(role, 'requester') && questionModes.includes(request.mode ?? 'form')) {
      const params = { ...request, _meta: { ...objectAt(request._meta), assent: { questionId } } };
      return { id: `_assent_question_${this.nextNumber()}`, method: 'elicitation/create', params };
    }
    if (mayActAs(role, 'requester')) this.seat.say(warning('The agent has a question. Answer it in the console.'));
    return told('question_asked', question);
  }

  async #vote(ask: Ask, request: PendingRequest, { failed, result }: RpcResponse, call: Call): Promise<void> {
    const { requestId } = request;
    if (failed) return this.#cancel(ask, requestId, call);
    const { outcome, answers } = objectAt(result);
    try {
      await this.cast({ requestId, outcome, answers: answers ?? undefined }, call);
    } catch (error) {
      if (isOneOf(REFUSED, error)) {
        const me = { ...this.seat.me, loopback: error.details.reason !== 'remote_not_allowed' };
        this.seat.say(warning(`Your vote was not counted. ${whyCannotVote(request, me) ?? error.message}`));
      } else if (!isOneOf(TOO_LATE, error)) await this.#cancel(ask, requestId, call);
    }
  }

  async #cancel(ask: Ask, requestId: string, call: Call): Promise<void> {
    try {
      await this.cast({ requestId, outcome: { outcome: 'cancelled' } }, call);
    } catch (error) {
      if (isOneOf(TOO_LATE, error)) return;
      ask.state = 'cancel-failed';
      this.seat.say(warning(`Your answer was not recorded. ${messageOf(error)}`));
    }
  }

  async #answerQuestion(questionId: string, { action, content }: JsonObject, call: Call): Promise<void> {
    try {
      await call('answerQuestion', { sessionId: this.seat.sessionId, questionId, action, content }, this.seat.as);
    } catch (error) {
      this.seat.say(warning(`Your answer was not recorded. ${messageOf(error)}`));
    }
  }
}

const told = (kind: string, data: object): JsonObject => ({ method: '_qwen/notify', params: { kind, data } });
