import { randomUUID } from 'node:crypto';
import type { AgentRequest } from '../../agent/connection.ts';
import type { Actor } from '../../protocol/audit.ts';
import { AssentError } from '../../protocol/errors.ts';
import { MAX_PENDING_PER_SESSION } from '../../protocol/limits.ts';
import type { Answer } from '../../protocol/permissions.ts';
import { originOf } from '../clients.ts';
import type { Core } from '../core.ts';
import type { Session } from '../session.ts';

const CANCEL: Answer = { action: 'cancel' };

interface OpenQuestion {
  session: Session;
  request: AgentRequest;
  timer: NodeJS.Timeout | undefined;
}

/** The agent's questions to people. They approve nothing, so the first answer wins. */
export class Questions {
  readonly #open = new Map<string, OpenQuestion>();

  constructor(private readonly core: Core) {}

  pendingIn(sessionId: string): number {
    return this.#idsIn(sessionId).length;
  }

  ask(session: Session, request: AgentRequest): void {
    const { id: sessionId, prompts, log } = session;
    if (log.ended || prompts.latest?.cancelled || this.pendingIn(sessionId) >= MAX_PENDING_PER_SESSION) {
      request.reply(CANCEL);
      return;
    }
    const questionId = randomUUID();
    const { timeoutMs } = this.core.settings.policy;
    const cancel = (): void => this.#close(questionId, CANCEL);
    this.#open.set(questionId, { session, request, timer: timeoutMs > 0 ? setTimeout(cancel, timeoutMs) : undefined });
    request.onWithdrawn = cancel;

    const origin = prompts.latest?.origin ?? {};
    const issuedAt = Date.now();
    const deadline = timeoutMs > 0 ? issuedAt + timeoutMs : null;
    session.transcript.flush();
    this.core.store.openWork.put({ kind: 'question', id: questionId, sessionId, origin });
    const data = { questionId, sessionId, request: { ...request.params, sessionId }, issuedAt, deadline };
    log.append({ type: 'question_asked', data }, origin);
  }

  answer(session: Session, questionId: string, answer: Answer, actor: Actor): void {
    const open = this.#open.get(questionId);
    if (open?.session !== session) {
      throw new AssentError('unknown_question', 'There is no such question, or it has been answered.', { questionId });
    }
    const question = open.request.params.message;
    this.core.store.audit.append({ type: 'answer', sessionId: session.id, ...actor, questionId, question, ...answer });
    this.#close(questionId, answer, actor);
  }

  cancelAll(sessionId: string): void {
    for (const questionId of this.#idsIn(sessionId)) this.#close(questionId, CANCEL);
  }

  #idsIn(sessionId: string): string[] {
    return [...this.#open].filter(([, { session }]) => session.id === sessionId).map(([questionId]) => questionId);
  }

  #close(questionId: string, answer: Answer, actor: Actor = {}): void {
    const open = this.#open.get(questionId);
    if (!open) return;
    const { session, request, timer } = open;
    const { store, people } = this.core;
    this.#open.delete(questionId);
    clearTimeout(timer);
    store.openWork.end(questionId);
    const answeredBy = people.anyoneInvited ? actor.person : (actor.client ?? actor.person);
    const data = { sessionId: session.id, questionId, action: answer.action, answeredBy };
    session.log.append({ type: 'question_resolved', data }, originOf(actor));
    store.journal.settled().then(
      () => request.reply(answer),
      () => request.reply(CANCEL),
    );
  }
}
