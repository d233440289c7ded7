import { createPublicKey, type KeyObject, randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { agentName } from '../../agent/failures.ts';
import { isObject } from '../../protocol/acp.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { OPERATIONS } from '../../protocol/operations/index.ts';
import type { Feed } from '../../sessions/interface.ts';
import { fleetCredential, followRoster, requireNoLocalPeople } from '../../sessions/roster.ts';
import type { LocalSessions } from '../../sessions/service.ts';
import { AuditOutbox } from '../audit-outbox.ts';
import { Nats } from '../connection.ts';
import { BEAT_MS, type Beat, type Order } from '../messages.ts';
import { Joiner, type Message, sendMessage } from '../pieces.ts';
import { repeat } from '../repeat.ts';
import { checkStatement, type Statement } from '../statement.ts';
import { from, inboxOf, lastTokenOf, to } from '../subjects.ts';
import { errorBody, OnceOnlyCalls } from './calls.ts';
import { DirectoryWriter } from './directory.ts';
import { checkNodeName, claimName } from './name.ts';
import { PulledStreams, type Reply } from './streams.ts';

const AUDIT_EVERY_MS = 200;
const LEAVE_TIMEOUT_MS = 2000;

export interface NodeOptions {
  nats: string;
  node: string;
  /** Where the hubs' public key is kept from the first time that the node hears it. */
  keyFile: string;
}

/** Serves a daemon's sessions to the hubs of a fleet. The daemon stays their only decider and store. */
export class FleetNode {
  readonly #instance = randomUUID();
  readonly #stopping = new AbortController();
  readonly #calls = new OnceOnlyCalls();
  readonly #streams = new PulledStreams();
  readonly #outbox: AuditOutbox;
  #directory: DirectoryWriter | undefined;
  #hubKey: KeyObject | undefined;
  #rosterRevision = -1;

  private constructor(
    private readonly sessions: LocalSessions,
    private readonly nats: Nats,
    private readonly options: NodeOptions,
  ) {
    const { audit } = sessions.core.store;
    this.#outbox = new AuditOutbox(
      nats,
      options.node,
      (cursor, limit) => audit.page({ order: 'asc', cursor, limit }).entries,
    );
    if (existsSync(options.keyFile)) this.#hubKey = createPublicKey(readFileSync(options.keyFile));
  }

  /** Connects and checks that the name is this node's to take. It serves nothing until `start`. */
  static async join(sessions: LocalSessions, options: NodeOptions): Promise<FleetNode> {
    const { node } = options;
    checkNodeName(node);
    requireNoLocalPeople(sessions.core);
    const nats = await Nats.connect(options.nats, sessions.core.log, {
      name: node,
      inboxPrefix: inboxOf(node),
      noEcho: true,
    });
    try {
      const self = new FleetNode(sessions, nats, options);
      await claimName(nats, node, self.#outbox);
      return self;
    } catch (error) {
      await nats.connection.close();
      throw error;
    }
  }

  start(): void {
    const { nats, options } = this;
    const { core } = this.sessions;
    const { log } = core;
    const directory = new DirectoryWriter(core, nats, options.node, () => this.#beat());
    this.#directory = directory;
    nats.onReconnect = (): void => {
      directory.startOver();
      this.#outbox.doubt();
    };
    const joiner = new Joiner();
    const receive = (subject: string, payload: Buffer): void => {
      const message = joiner.push(subject, payload);
      if (message) void this.#receive(message, from(options.node, 'reply', lastTokenOf(subject)));
    };
    nats.subscribe(to(options.node, this.#instance, '*'), receive, (error) => log('warn', `NATS: ${messageOf(error)}`));

    const loop = { signal: this.#stopping.signal, log };
    void repeat({ ...loop, what: 'publish the audit trail', everyMs: AUDIT_EVERY_MS }, () => this.#outbox.flush());
    void repeat({ ...loop, what: 'update the fleet’s directory', everyMs: BEAT_MS }, () => directory.refresh());
    void repeat({ ...loop, what: 'reach the hubs', everyMs: BEAT_MS }, () => {
      nats.publish(from(options.node, 'beat'), JSON.stringify(this.#beat()));
      this.#calls.sweep();
      this.#streams.sweep();
    });
  }

  /** Call it after the sessions have stopped, so that their last entries go out too. */
  async leave(): Promise<void> {
    const { nats, options } = this;
    this.#stopping.abort();
    if (this.#directory && nats.connected) {
      const lastWrites = Promise.allSettled([this.#outbox.flush(), this.#directory.refresh()]);
      await Promise.race([lastWrites, new Promise((resolve) => setTimeout(resolve, LEAVE_TIMEOUT_MS).unref())]);
      nats.publish(from(options.node, 'beat'), JSON.stringify({ ...this.#beat(), leaving: true }));
      await nats.flush();
    }
    await nats.connection.close();
  }

  #beat(): Beat {
    const { workspace, agent } = this.sessions.core.options;
    const at = new Date().toISOString();
    return { instance: this.#instance, workspace, agent: agentName(agent), rosterRevision: this.#rosterRevision, at };
  }

  async #receive(message: Message, replyTo: string): Promise<void> {
    const { id, label, body } = message;
    const reply: Reply = (kind, answer) => sendMessage(this.nats, replyTo, { id, label: kind, body: answer });
    try {
      if (label === 'stream') this.#streams.handle(JSON.parse(body.toString()), reply);
      else if (label === 'hang-up') this.#calls.hangUp(id);
      else if (!this.#calls.repeat(id, reply)) {
        const { order, expiresAt } = this.#verified(message);
        const onlyReads = order.kind !== 'operation' || OPERATIONS[order.name].route.startsWith('GET');
        await this.#calls.run({ id, expiresAt, onlyReads }, (hangUp) => this.#carryOut(order, hangUp), reply);
      }
    } catch (error) {
      reply('error', errorBody(error));
    }
  }

  /** The first roster brings the hubs' key, on a subject that only hubs may publish to. After that, only that key counts. */
  #verified(message: Message): Statement {
    const statement: Statement = JSON.parse(message.body.toString());
    const { order } = statement;
    const offered = !this.#hubKey && order.kind === 'roster' ? order.publicKey : undefined;
    const key = offered === undefined ? this.#hubKey : createPublicKey(offered);
    checkStatement(message, statement, key, { node: this.options.node, instance: this.#instance });
    if (offered !== undefined) writeFileSync(this.options.keyFile, offered, { flush: true });
    this.#hubKey = key;
    return statement;
  }

  async #carryOut(order: Order, hangUp: () => AbortSignal): Promise<unknown> {
    const { core } = this.sessions;
    if (order.kind === 'entry') return this.#directory?.entryFor(order.sessionId);
    if (order.kind === 'roster') {
      if (order.revision > this.#rosterRevision) followRoster(core, order.roster);
      this.#rosterRevision = Math.max(order.revision, this.#rosterRevision);
      return core.store.journal.settled();
    }
    if (this.#rosterRevision < 0)
      throw new AssentError('fleet_unavailable', 'The node has yet to learn the fleet’s people.');

    const { name, input } = order;
    const { deviceId, ...vouched } = order.caller;
    const principal = core.authenticator.confirm(fleetCredential(deviceId));
    const result: unknown = await this.sessions.call(name, { ...vouched, principal, loopback: false, hangUp }, input);
    if (name === 'followSession') return this.#streams.open(result as Feed);
    const [about] = [result, input].flatMap((value) =>
      isObject(value) && typeof value.sessionId === 'string' ? [value.sessionId] : [],
    );
    if (about !== undefined && name !== 'vote') this.#directory?.touch(about);
    return result;
  }
}
