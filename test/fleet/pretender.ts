import { randomUUID } from 'node:crypto';
import type { NatsConnection } from '@nats-io/transport-node';
import { BEAT_MS, type Order, type ReplyKind, type StreamMessage } from '../../src/fleet/messages.ts';
import { PIECE_BYTES } from '../../src/fleet/pieces.ts';
import { from, lastTokenOf, to } from '../../src/fleet/subjects.ts';

/** Undefined leaves the call unanswered. A string is sent as it is. */
type Answer = (call: Order | StreamMessage) => [ReplyKind, unknown] | undefined;

/** Speaks for a node that has no daemon behind it, and says whatever it is told to. */
export class Pretender {
  readonly instance = randomUUID();
  answer: Answer = () => undefined;

  constructor(
    readonly connection: NatsConnection,
    readonly name: string,
  ) {
    const beat = () => {
      const facts = { workspace: `/${name}`, agent: 'none', rosterRevision: 2 ** 40, at: new Date() };
      connection.publish(from(name, 'beat'), JSON.stringify({ instance: this.instance, ...facts }));
    };
    const timer = setInterval(() => (connection.isClosed() ? clearInterval(timer) : beat()), BEAT_MS).unref();
    connection.subscribe(to(name, this.instance, '*'), {
      callback: (_, message) => {
        const [line = '', json = ''] = message.string().split('\n');
        const isOneOfSeveralPieces = Number(line.split(' ')[3]) > PIECE_BYTES;
        if (isOneOfSeveralPieces) return;
        const call = JSON.parse(json);
        const [kind, value] = this.answer(call.order ?? call) ?? [];
        const body = typeof value === 'string' ? value : JSON.stringify(value);
        const reply = `${line.split(' ')[0]} ${kind} 0 ${Buffer.byteLength(body ?? '')}\n${body}`;
        if (kind) connection.publish(from(name, 'reply', lastTokenOf(message.subject)), reply);
      },
    });
    beat();
  }

  /** Lists a session with one request waiting in it. */
  async list(sessionId: string = randomUUID(), request: object = {}): Promise<string> {
    const now = new Date().toISOString();
    const summary = {
      ...{ sessionId, workspaceCwd: `/${this.name}`, createdAt: now, updatedAt: now, createdBy: 'owner' },
      ...{ shared: false, closed: false, clientCount: 1, hasActivePrompt: true, isWaitingForPermission: true },
      pendingInteractions: [],
    };
    const pending = {
      ...{ requestId: randomUUID(), sessionId, issuedAt: Date.now(), deadline: null },
      toolCall: { toolCallId: 'call', title: 'git push', kind: 'execute', rawInput: { command: 'git push' } },
      options: ['allow', 'reject'].map((optionId) => ({ optionId, name: optionId, kind: `${optionId}_once` })),
      ...{ policy: 'consensus', quorum: 2, electorate: ['owner', 'ana'], restricted: true, voters: 'people' },
      ...{ veto: false, votes: [], votesReceived: 0, votesNeeded: 2, optionTallies: {}, ...request },
    };
    const entry = { instance: this.instance, summary, waiting: { pending: [pending], questions: [], endings: [] } };
    await this.connection.request(from(this.name, 'claim', sessionId), '', { timeout: 20_000 });
    await this.connection.request(from(this.name, 'session', sessionId), JSON.stringify(entry), { timeout: 20_000 });
    return sessionId;
  }
}
