import type { DaemonEvent, EventBody, EventData } from '../protocol/events.ts';
import { Inbox } from '../protocol/inbox.ts';

/**
 * A stream that opens without a cursor starts with what is pending, and a resumed one does not. If the link drops
 * during that start, this makes up for the part that never arrived.
 */
export class Recap {
  readonly #announced = new Set<string>();
  readonly #missed = new Inbox();

  constructor(private readonly sessionId: unknown) {}

  /** Takes what is pending just before the stream resumes. */
  expect(data: EventData['pending_snapshot']): void {
    this.#missed.apply({ type: 'pending_snapshot', data });
  }

  note(event: DaemonEvent): void {
    this.#missed.apply(event);
    if (event.type === 'permission_request') this.#announced.add(event.data.requestId);
    if (event.type === 'question_asked') this.#announced.add(event.data.questionId);
  }

  /** What is still pending once the replay is over, and was never announced. */
  missed(): DaemonEvent[] {
    const { pending, questions } = this.#missed.snapshot();
    const isNews = (id: string, sessionId: string): boolean => sessionId === this.sessionId && !this.#announced.has(id);
    const bodies: EventBody[] = [];
    for (const data of pending) {
      if (isNews(data.requestId, data.sessionId)) bodies.push({ type: 'permission_request', data });
    }
    for (const data of questions) {
      if (isNews(data.questionId, data.sessionId)) bodies.push({ type: 'question_asked', data });
    }
    return bodies.map((body) => ({ ...body, v: 1, _meta: { serverTimestamp: Date.now() } }));
  }
}
