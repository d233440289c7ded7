import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { AgentRequest } from '../../agent/connection.ts';
import {
  CancelSentinelCollisionError,
  InvalidPermissionOptionError,
  PermissionForbiddenError,
} from '../../permissions/errors.ts';
import { MultiClientPermissionMediator } from '../../permissions/mediator.ts';
import { auditDecision, LOST, outcomeOf } from '../../permissions/reports.ts';
import { CANCEL_VOTE_SENTINEL, type Grounds, type PermissionRequestRecord } from '../../permissions/types.ts';
import { RPC, type ToolCall } from '../../protocol/acp.ts';
import type { Actor, AuditRecord } from '../../protocol/audit.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { Decision, EventBody, Origin } from '../../protocol/events.ts';
import type { Output, ParsedInput } from '../../protocol/operations/index.ts';
import { opaque, optionSchema } from '../../protocol/permissions.ts';
import type { CancelReason } from '../../protocol/policies.ts';
import { requireWellFormed } from '../clients.ts';
import type { Core } from '../core.ts';
import type { Caller } from '../interface.ts';
import { requireRole } from '../roles.ts';
import type { Session } from '../session.ts';
import { Triage } from './triage.ts';

const askSchema = z.object({
  toolCall: opaque<ToolCall>(),
  options: z
    .array(optionSchema)
    .min(1)
    .refine((options) => new Set(options.map(({ optionId }) => optionId)).size === options.length),
});

/** A request from when the agent asks until it has its answer. */
interface OpenRequest {
  session: Session;
  record: PermissionRequestRecord;
  answers?: Record<string, string> | undefined;
  /** The devices from which a grant was asked for. */
  grantDevices?: string[];
  /** The decision as it waits to be stored. */
  auditRecord?: AuditRecord;
  concluded?: { decision: Decision; eventId: number };
}

const byOf = ({ client, ...actor }: Actor): Grounds['by'] => ({ clientId: client, ...actor });

/** Carries the agent's requests and the clients' votes to the mediator, and each decision to disk and then back. */
export class Approvals {
  readonly mediator: MultiClientPermissionMediator;
  readonly #triage: Triage;
  readonly #open = new Map<string, OpenRequest>();

  constructor(private readonly core: Core) {
    const { people, registry } = core;
    this.#triage = new Triage(core);
    this.mediator = new MultiClientPermissionMediator(undefined, {
      countsPeople: () => people.anyoneInvited,
      votersForSession: (sessionId) =>
        people.anyoneInvited
          ? people.namesWith('approver')
          : (registry.peek(sessionId)?.clients.all.map(({ publicId }) => publicId) ?? []),
      emit: (sessionId, event, origin) => this.#publish(sessionId, event, origin),
      audit: (record) => this.#audit(record),
      reportsRefusal: ({ person, device, clientId }) => core.refusals.admit({ person, device, client: clientId }),
      warn: (message) => core.log('warn', message),
    });
  }

  pendingIn(sessionId: string): number {
    return this.mediator.pendingCount(sessionId);
  }

  ask(session: Session, request: AgentRequest): void {
    this.#mediate(session, request).catch((error: unknown) => {
      const isAgentsFault = error instanceof CancelSentinelCollisionError;
      this.core.log(isAgentsFault ? 'warn' : 'error', `A request was refused: ${messageOf(error)}`);
      request.refuse(RPC.internalError, messageOf(error));
    });
  }

  /** The checks run in this order so that a wrong request id reveals nothing about sessions or client ids. */
  vote(caller: Caller, input: ParsedInput<'vote'>): Output<'vote'> {
    const { requestId, outcome, comment, grant } = input;
    const unknown = (): AssentError => {
      const message = 'There is no such request. GET /permissions lists those that are waiting.';
      return new AssentError('unknown_request', message, { requestId, sessionId: input.sessionId });
    };
    const open = this.#open.get(requestId);
    if (outcome.outcome === 'selected' && open && !open.record.question) requireRole(caller, 'approver');
    requireWellFormed(caller.clientId);
    const home = this.mediator.peekSessionFor(requestId);
    const session =
      input.sessionId === undefined ? this.core.registry.find(home ?? '') : this.core.registry.get(input.sessionId);
    if (!session || session.id !== home) throw unknown();
    const actor = session.clients.identify(caller);
    const optionId = outcome.outcome === 'selected' ? outcome.optionId : CANCEL_VOTE_SENTINEL;
    if (outcome.outcome === 'selected' && optionId === CANCEL_VOTE_SENTINEL) {
      throw new InvalidPermissionOptionError(requestId, optionId);
    }
    if (grant && open && !open.record.grantable) {
      throw new AssentError('invalid_request', 'grant: this request shows too little to be recognised again.');
    }
    if (grant && open) this.core.grants.requireRoom(session.id);

    const sessionId = session.id;
    const result = this.mediator.vote({
      requestId,
      sessionId,
      ...byOf(actor),
      optionId,
      comment,
      grant,
      fromLoopback: caller.loopback,
      receivedAtMs: Date.now(),
    });
    if (result.kind === 'unknown_request') throw unknown();
    if (result.kind === 'forbidden') throw new PermissionForbiddenError(requestId, sessionId, result.reason);
    if (result.kind === 'already_resolved') {
      const details = { ...result, requestId, sessionId, outcome: outcomeOf(result.resolvedOptionId) };
      throw new AssentError('permission_already_resolved', 'This request has already been decided.', details);
    }
    if (open && grant) open.grantDevices = [...new Set(open.grantDevices).add(caller.principal.deviceId)];
    // Under a quorum, the others would not have agreed to what the last voter adds.
    if (open && result.kind === 'resolved' && open.record.terms?.policy !== 'consensus') open.answers = input.answers;
    return result;
  }

  cancelAll(sessionId: string, reason: CancelReason, message: string, by?: Actor): void {
    this.mediator.forgetSession(sessionId, reason, { message, by: by && byOf(by) });
  }

  async #mediate(session: Session, request: AgentRequest): Promise<void> {
    const { core, mediator } = this;
    const parsed = askSchema.safeParse(request.params);
    if (!parsed.success) {
      request.refuse(RPC.invalidParams, 'A request needs a toolCall and options with distinct ids.');
      return;
    }
    const requestId = randomUUID();
    session.heardFromAgent();
    session.transcript.flush();
    const toolCall = session.transcript.toolCalls.asked(parsed.data.toolCall);
    const { record, settled } = this.#triage.assess(session, requestId, toolCall, parsed.data.options);
    const open: OpenRequest = { session, record };
    this.#open.set(requestId, open);
    request.onWithdrawn = () => mediator.cancel(requestId, 'agent_cancelled', { message: 'The agent withdrew it.' });
    try {
      if (settled) await mediator.settle(record, settled.resolution, settled.grounds);
      else await mediator.request(record, core.settings.policy.timeoutMs);
      // Awaited here and not in a helper, so that the answer leaves before a cancel that shares its commit.
      let failure: unknown;
      try {
        await core.store.journal.settled();
      } catch (error) {
        failure = error;
      }
      const { outcome, reason } = this.#conclude(open, failure);
      if (outcome.outcome === 'selected') request.reply({ outcome, answers: open.answers });
      else request.reply({ outcome, _meta: { 'qwen.daemon.permissionCancelReason': reason } });
    } finally {
      this.#open.delete(requestId);
    }
  }

  /** A decision that could not be stored becomes a cancellation, for everyone. */
  #conclude({ session, record, concluded, auditRecord, grantDevices }: OpenRequest, failure: unknown): Decision {
    if (!concluded || !auditRecord) throw new Error('The mediator resolved a request without reporting it.');
    const { decision, eventId } = concluded;
    if (!failure) this.core.grants.makeIfAsked(session, record, decision, grantDevices);
    if (!failure || decision.effect === 'cancelled') return decision;
    const nobody = { voterClientId: undefined, decidedBy: undefined };
    const voided = { ...decision, ...LOST, ...nobody, message: messageOf(failure) };
    this.mediator.annul(record.requestId);
    Object.assign(auditRecord, auditDecision(voided, record.toolCall?.title));
    session.log.replace(eventId, { type: 'permission_resolved', data: voided }, { promptId: record.promptId });
    return voided;
  }

  #publish(sessionId: string, event: EventBody, origin: Origin): void {
    const eventId = this.core.registry.peek(sessionId)?.log.append(event, origin) ?? 0;
    const { openWork } = this.core.store;
    const { type, data } = event;
    if (type === 'permission_request' || type === 'permission_partial_vote') {
      const title = this.#open.get(data.requestId)?.record.toolCall?.title;
      openWork.put({
        kind: 'request',
        id: data.requestId,
        sessionId,
        origin,
        title,
        votes: 'votes' in data ? data.votes : [],
      });
    } else if (type === 'permission_resolved') {
      openWork.end(data.requestId);
      const open = this.#open.get(data.requestId);
      if (open) open.concluded = { decision: data, eventId };
    }
  }

  #audit(record: AuditRecord): void {
    const open = record.type === 'decision' && this.#open.get(record.requestId ?? '');
    if (open) open.auditRecord = record;
    this.core.store.audit.append(record);
  }
}
