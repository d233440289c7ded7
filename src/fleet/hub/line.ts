import { randomUUID } from 'node:crypto';
import { AssentError } from '../../protocol/errors.ts';
import { MAX_BODY_BYTES } from '../../protocol/limits.ts';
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
/** Well under the silence that a node takes for a hang-up. */
const MAX_REPEAT_MS = 4000;
const DEFAULT_PATIENCE_MS = 5 * 60_000;
/** What the unanswered calls to one node may take of a hub's memory. */
const MAX_OPEN_BYTES_PER_NODE = 16 * MAX_BODY_BYTES;
const BYTES_PER_CALL = 16 * 1024;
const UNCERTAIN = 'The call may or may not have had its effect.';

const nodesErrors = new WeakSet<AssentError>();

export const isFromNode = (error: AssentError): boolean => nodesErrors.has(error);

interface OpenCall {
  node: KnownNode;
  message: Message;
  sentAt: number;
  repeatMs: number;
  giveUpAt: number;
  resolve(reply: Message): void;
  reject(error: unknown): void;
}

/** A hub's calls to nodes. NATS may drop a message, so a call is repeated until it is answered or given up. */
export class Line {
  readonly #hubId = randomUUID();
  readonly #open = new Map<string, OpenCall>();
  readonly #openBytes = new WeakMap<KnownNode, number>();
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

  async order(node: KnownNode, order: Order, patienceMs = DEFAULT_PATIENCE_MS, hangUp?: AbortSignal): Promise<unknown> {
    const message = this.signer.sign({ id: randomUUID(), node: node.name, instance: node.instance, order });
    const charge = (sign: number): number => {
      const total = (this.#openBytes.get(node) ?? 0) + sign * (BYTES_PER_CALL + message.body.length);
      this.#openBytes.set(node, total);
      return total;
    };
    const tellOfHangUp = (): void => this.#send(node, { id: message.id, label: 'hang-up', body: Buffer.alloc(0) });
    try {
      if (charge(1) > MAX_OPEN_BYTES_PER_NODE) throw unavailable(node, 'has too many calls to answer. Try again.');
      hangUp?.addEventListener('abort', tellOfHangUp);
      const { label, body } = await this.#call(node, message, REPEAT_CALL_MS, patienceMs);
      if (label !== 'error') return JSON.parse(body.toString()) ?? undefined;
      const error = errorFrom(502, body.toString());
      nodesErrors.add(error);
      // Clients sign out on a 401, and only a hub knows whether a credential stands.
      throw error.status === 401 ? unavailable(node, 'does not know you. Try again.') : error;
    } finally {
      charge(-1);
      hangUp?.removeEventListener('abort', tellOfHangUp);
    }
  }

  /** `forget` with the same stream's id gives up on it. */
  pull(node: KnownNode, streamId: string, count: number): Promise<Message> {
    const message = streamMessage({ kind: 'pull', streamId, count }, pullId(node, streamId, count));
    return this.#call(node, message, REPEAT_PULL_MS, Number.POSITIVE_INFINITY);
  }

  forget(node: KnownNode, streamId: string, count: number): void {
    this.#open.delete(pullId(node, streamId, count));
  }

  tell(node: KnownNode, message: StreamMessage): void {
    this.#send(node, streamMessage(message, message.streamId));
  }

  sweep(): void {
    const now = Date.now();
    for (const [id, call] of this.#open) {
      const { node, message, sentAt, repeatMs, giveUpAt } = call;
      const isRunning = this.nodes.isRunning(node.name, node.instance);
      if (!isRunning || now > giveUpAt) {
        this.#open.delete(id);
        call.reject(isRunning ? unavailable(node, `does not answer. ${UNCERTAIN}`) : nodeDown(node.name, UNCERTAIN));
      } else if (now - sentAt >= repeatMs) {
        Object.assign(call, { sentAt: now, repeatMs: Math.min(2 * repeatMs, MAX_REPEAT_MS) });
        this.#send(node, message);
      }
    }
  }

  #call(node: KnownNode, message: Message, repeatMs: number, patienceMs: number): Promise<Message> {
    return new Promise((resolve, reject) => {
      const sentAt = Date.now();
      this.#open.set(message.id, { node, message, sentAt, repeatMs, giveUpAt: sentAt + patienceMs, resolve, reject });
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

const unavailable = ({ name }: KnownNode, problem: string): AssentError =>
  new AssentError('node_unavailable', `The node ${name} ${problem}`, { node: name });

const pullId = ({ name }: KnownNode, streamId: string, count: number): string => `${name}/${streamId}/${count}`;

const streamMessage = (message: StreamMessage, id: string): Message => ({
  id,
  label: 'stream',
  body: Buffer.from(JSON.stringify(message)),
});
