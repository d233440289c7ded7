import type { EventBody } from './events.ts';
import type { PendingRequest, Question } from './permissions.ts';

/** What is waiting for people: a fold over events, run alike by the daemon and its clients. */
export class Inbox {
  readonly requests = new Map<string, PendingRequest>();
  readonly questions = new Map<string, Question>();

  /** Returns whether the event changed anything. */
  apply({ type, data }: EventBody): boolean {
    switch (type) {
      case 'pending_snapshot':
        this.requests.clear();
        this.questions.clear();
        for (const request of data.pending) this.requests.set(request.requestId, request);
        for (const question of data.questions) this.questions.set(question.questionId, question);
        return true;
      case 'permission_request': {
        const request = { votes: [], votesReceived: 0, votesNeeded: data.quorum, optionTallies: {}, ...data };
        this.requests.set(data.requestId, request);
        return true;
      }
      case 'permission_partial_vote': {
        const request = this.requests.get(data.requestId);
        if (request) this.requests.set(data.requestId, { ...request, ...data });
        return request !== undefined;
      }
      case 'permission_resolved':
        return this.requests.delete(data.requestId);
      case 'question_asked':
        this.questions.set(data.questionId, data);
        return true;
      case 'question_resolved':
        return this.questions.delete(data.questionId);
      default:
        return false;
    }
  }

  snapshot(): { pending: PendingRequest[]; questions: Question[] } {
    return { pending: [...this.requests.values()], questions: [...this.questions.values()] };
  }
}
