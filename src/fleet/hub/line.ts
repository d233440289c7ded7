import { randomUUID } from 'node:crypto';
import { parseJson } from '../../protocol/json.ts';
import { errorFrom } from '../../sdk/errors.ts';
import type { Nats } from '../connection.ts';
import type { Order, StreamMessage } from '../messages.ts';
import { Joiner, type Message, sendMessage } from '../pieces.ts';
import type { Signer } from '../statement.ts';
import { from, nodeIn, to } from '../subjects.ts';
import { type KnownNode, type Nodes, nodeDown } from './nodes.ts';

const REPEAT_CALL_MS = 1000;
/** An idle stream's pull stays unanswered, and there may be thousands. */
const REPEAT_PULL_MS = 3000;

interface OpenCall {
  node: KnownNode;
  message: Message;
  sentAt: number;
  resolve(reply: Message): void;
  reject(error: unknown): void;
}

/** A hub's calls to nodes. NATS may drop a message, so a call is repeated until it is answered or its node is down. */
export class Line {
  readonly #hubId = randomUUID();
  readonly #open = new Map<string, OpenCall>();
  readonly #joiner = new Joiner();

  constructor(
    private readonly nats: Nats,
    private readonly nodes: Nodes,
    private readonly signer: Signer,
    onError: (error: unknown) => void,
  ) {
    nats.subscribe(from('*', 'reply', this.#hubId), (subject, payload) => this.#receive(subject, payload), onError);
    nodes.on('change', () => this.sweep());
  }

  async order(node: KnownNode, order: Order, hangUp?: AbortSignal): Promise<unknown> {
    const message = this.signer.sign({ id: randomUUID(), node: node.name, instance: node.instance, order });
    const tellOfHangUp = (): void => this.#send(node, { id: message.id, label: 'hang-up', body: Buffer.alloc(0) });
    hangUp?.addEventListener('abort', tellOfHangUp);
    const { label, body } = await this.#call(node, message).finally(() =>
      hangUp?.removeEventListener('abort', tellOfHangUp),
    );
    if (label === 'error') throw errorFrom(502, body.toString());
    return parseJson(body.toString()) ?? undefined;
  }

  /** `forget` with the same stream's id gives up on it. */
  pull(node: KnownNode, streamId: string, count: number): Promise<Message> {
    return this.#call(node, streamMessage({ kind: 'pull', streamId, count }, `${streamId}/${count}`));
  }

  forget(streamId: string, count: number): void {
    this.#open.delete(`${streamId}/${count}`);
  }

  tell(node: KnownNode, message: StreamMessage): void {
    this.#send(node, streamMessage(message, message.streamId));
  }

  sweep(): void {
    for (const [id, call] of this.#open) {
      const { node, message, sentAt } = call;
      if (!this.nodes.isRunning(node.name, node.instance)) {
        this.#open.delete(id);
        call.reject(nodeDown(node.name, 'The call may or may not have had its effect.'));
      } else if (Date.now() - sentAt >= (message.label === 'stream' ? REPEAT_PULL_MS : REPEAT_CALL_MS)) {
        call.sentAt = Date.now();
        this.#send(node, message);
      }
    }
  }

  #call(node: KnownNode, message: Message): Promise<Message> {
    return new Promise((resolve, reject) => {
      this.#open.set(message.id, { node, message, sentAt: Date.now(), resolve, reject });
      this.#send(node, message);
    });
  }

  #send({ name, instance }: KnownNode, message: Message): void {
    sendMessage(this.nats, to(name, instance, this.#hubId), message);
  }

  #receive(subject: string, payload: Buffer): void {
    const reply = this.#joiner.push(subject, payload);
    const call = reply && this.#open.get(reply.id);
    if (!reply || call?.node.name !== nodeIn(subject)) return;
    this.#open.delete(reply.id);
    call.resolve(reply);
  }
}

const streamMessage = (message: StreamMessage, id: string): Message => ({
  id,
  label: 'stream',
  body: Buffer.from(JSON.stringify(message)),
});
