// What the keys ask of the daemon. Each returns what to tell the user, and only once the daemon has confirmed it.

import type { Input } from '../../protocol/operations/index.ts';
import { allowOnce, rejectOnce } from '../../protocol/options.ts';
import type { PendingRequest, PermissionOption } from '../../protocol/permissions.ts';
import type { AssentClient } from '../../sdk/client.ts';
import type { Seat } from '../client/seat.ts';
import { type Card, isRequest } from './card.ts';

export class Actions {
  constructor(
    private readonly api: AssentClient,
    private readonly seat: Seat,
  ) {}

  async prompt(text: string, idempotencyKey: string): Promise<undefined> {
    await this.seat.prompt(text, idempotencyKey);
  }

  async cancel(): Promise<undefined> {
    await this.api.cancelTurn({ sessionId: this.seat.sessionId }, this.seat.as);
  }

  async allow({ waiting, form }: Card, grant = false, comment?: string): Promise<string | undefined> {
    if (form && !form.isComplete) throw new Error('Type your answer, then press Enter.');
    if (!isRequest(waiting)) return this.#answer(waiting.questionId, { action: 'accept', content: form?.content });
    const option = allowOnce(waiting.options);
    if (!option) throw new Error('No single option allows this just once. Type an option’s number, then ^O.');
    return this.#vote(
      waiting,
      option,
      form ? { answers: form.content as Record<string, string> } : { grant: grant || undefined, comment },
    );
  }

  refuse({ waiting }: Card, comment?: string): Promise<string | undefined> {
    if (isRequest(waiting)) return this.#vote(waiting, rejectOnce(waiting.options), { comment });
    return this.#answer(waiting.questionId, { action: 'decline' });
  }

  async choose({ waiting }: Card, typed: string): Promise<string | undefined> {
    const option = isRequest(waiting) && /^\d+$/.test(typed) && waiting.options[Number(typed) - 1];
    if (!option) throw new Error('Type an option’s number first, then ^O.');
    return this.#vote(waiting, option);
  }

  /** With no option, it cancels the request. */
  async #vote(
    { sessionId, requestId }: PendingRequest,
    option: PermissionOption | undefined,
    extra: Partial<Input<'vote'>> = {},
  ): Promise<string | undefined> {
    const outcome = option
      ? ({ outcome: 'selected', optionId: option.optionId } as const)
      : ({ outcome: 'cancelled' } as const);
    const result = await this.api.vote({ ...extra, sessionId, requestId, outcome }, this.seat.as);
    return result.kind === 'recorded' ? 'Your vote is recorded. You can still change it.' : undefined;
  }

  async #answer(questionId: string, answer: Pick<Input<'answerQuestion'>, 'action' | 'content'>): Promise<undefined> {
    await this.api.answerQuestion({ ...answer, sessionId: this.seat.sessionId, questionId }, this.seat.as);
  }
}
