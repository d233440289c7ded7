import { setTimeout as sleep } from 'node:timers/promises';
import { Authenticator } from '../../identity/authenticator.ts';
import { RateLimit } from '../../identity/rate-limit.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { parseJson } from '../../protocol/json.ts';
import { RATE_WINDOW_MS } from '../../protocol/limits.ts';
import type { Log } from '../../protocol/log.ts';
import { Connections } from '../../sessions/connections.ts';
import type { LiveInbox } from '../../sessions/events/inbox.ts';
import { AuditOutbox } from '../audit-outbox.ts';
import type { Nats } from '../connection.ts';
import { BEAT_MS, beatSchema } from '../messages.ts';
import { repeat } from '../repeat.ts';
import { Signer } from '../statement.ts';
import { from, HUB_CHAIN, nodeIn } from '../subjects.ts';
import { AuditTrail } from './audit-trail.ts';
import { Directory } from './directory.ts';
import { Lease } from './lease.ts';
import { HUB_OWNER_DEVICE, Ledger } from './ledger.ts';
import { Line } from './line.ts';
import { type KnownNode, Nodes } from './nodes.ts';
import { openStorage, persisting, type Storage } from './storage.ts';

/** Longer than JetStream takes to choose a new leader. Past it, a hub no longer trusts its copies. */
const MAX_STALENESS_MS = 20_000;
/** Longer than it takes to move to another NATS server, and shorter than a node may be silent. */
const MAX_BLIND_MS = 4000;
const MAX_BEATS_PER_WINDOW = (4 * RATE_WINDOW_MS) / BEAT_MS;
const SWEEP_MS = 250;
/** A node that does not confirm a change to people by then gets it with its next beat. */
const ROSTER_WAIT_MS = 5000;

/** A hub's view of the fleet, and its means of reaching the nodes. All of it can be rebuilt from NATS. */
export class Fleet {
  readonly nodes = new Nodes();
  readonly line: Line;
  readonly directory: Directory;
  readonly inbox: LiveInbox;
  readonly audit: AuditTrail;
  readonly outbox: AuditOutbox;
  readonly lease: Lease;
  readonly authenticator: Authenticator;
  readonly connections = new Connections(({ credentialHash }) => this.authenticator.confirm(credentialHash));
  readonly #signer: Signer;
  readonly #beats = new RateLimit(MAX_BEATS_PER_WINDOW);
  readonly #stopping = new AbortController();
  /** The roster that is on its way to each run of a node. */
  readonly #deliveries = new WeakMap<KnownNode, { revision: number; done: Promise<unknown> }>();

  private constructor(
    readonly nats: Nats,
    readonly storage: Storage,
    readonly ledger: Ledger,
    ownerToken: string,
    readonly log: Log,
    /** Logs what was wrong with something from the fleet. */
    readonly ignore: (error: unknown) => void,
  ) {
    this.#signer = new Signer(ledger.page.signingKey);
    this.line = new Line(nats, this.nodes, this.#signer, ignore);
    this.directory = new Directory(storage.manager, this.nodes, this.line, ignore);
    this.inbox = this.directory.inbox.live;
    this.audit = new AuditTrail(storage.manager);
    this.outbox = new AuditOutbox(nats, HUB_CHAIN, (after) => ledger.page.audit.filter(({ seq }) => seq > after));
    this.lease = new Lease(storage.leases);
    this.authenticator = new Authenticator(ledger.people, ownerToken, HUB_OWNER_DEVICE);
    ledger.onChange = (): void => {
      this.authenticator.people = ledger.people;
      this.connections.closeRevoked();
      if (this.lease.held) this.outbox.flush().catch(() => {});
    };
    const hear = (subject: string, payload: Buffer): void => {
      const name = nodeIn(subject);
      if (!this.#beats.admit(name)) return;
      const node = this.nodes.hear(name, beatSchema.parse(parseJson(payload.toString())));
      if (node.up) this.brief(node).catch(ignore);
    };
    nats.subscribe(from('*', 'beat'), hear, ignore);
  }

  static async join(nats: Nats, ownerToken: string, log: Log): Promise<Fleet> {
    let quietUntil = 0;
    const onError = (error: unknown): void => {
      // A node that sends nonsense must not fill the log.
      if (Date.now() < quietUntil) return;
      quietUntil = Date.now() + MAX_STALENESS_MS;
      log('warn', `Something from the fleet was ignored: ${messageOf(error)}`);
    };
    const storage = await openStorage(nats);
    const fleet = new Fleet(nats, storage, await Ledger.open(nats, storage, onError), ownerToken, log, onError);
    await fleet.#start();
    return fleet;
  }

  get available(): boolean {
    const confirmedAt = Math.min(this.ledger.confirmedAt, this.directory.confirmedAt);
    return this.nats.connected && Date.now() - confirmedAt < MAX_STALENESS_MS;
  }

  requireAvailable(): void {
    if (this.available) return;
    throw new AssentError(
      'fleet_unavailable',
      'The hub is cut off from NATS, so it cannot know the answer. Try again.',
    );
  }

  /** Resolves once the node has the fleet's people as this hub knows them. */
  async brief(node: KnownNode): Promise<void> {
    const { revision } = this.ledger;
    if (node.rosterRevision >= revision) return;
    let delivery = this.#deliveries.get(node);
    if (delivery?.revision !== revision) {
      const order = {
        kind: 'roster',
        revision,
        roster: this.ledger.roster,
        publicKey: this.#signer.publicKey,
      } as const;
      delivery = { revision, done: this.line.order(node, order, ROSTER_WAIT_MS) };
      this.#deliveries.set(node, delivery);
      delivery.done.catch(() => this.#deliveries.delete(node));
    }
    await delivery.done;
  }

  async briefAll(): Promise<void> {
    await Promise.allSettled(this.nodes.up.map((node) => this.brief(node)));
  }

  /**
   * Only the lease's holder publishes the hubs' chain. Hubs that raced would often have a write refused after the cluster
   * had agreed on it, and after those a NATS 2.9 server that restarts can store messages twice.
   */
  publishAudit(): Promise<void> {
    return this.lease.held ? this.outbox.flush() : this.outbox.follow();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.directory.stop();
    await this.lease.release();
  }

  async #start(): Promise<void> {
    const { directory, ledger, nodes, line, log } = this;
    const { signal } = this.#stopping;
    const everyNodeHasBeaten = sleep(1.5 * BEAT_MS);
    while (directory.confirmedAt === 0) await persisting(() => directory.sync());
    if (nodes.all.some(({ up }) => !up)) await everyNodeHasBeaten;

    let availableAt = Date.now();
    const loop = { signal, log, everyMs: BEAT_MS };
    void repeat({ ...loop, what: 'read the fleet’s people' }, () => ledger.sync());
    void repeat({ ...loop, what: 'read the fleet’s directory' }, () => directory.sync());
    void repeat({ ...loop, what: 'agree on which hub leads' }, () => this.lease.keep());
    void repeat({ ...loop, what: 'publish the hubs’ audit trail' }, () => this.publishAudit());
    void repeat({ ...loop, what: 'watch the nodes', everyMs: SWEEP_MS }, () => {
      if (this.available) availableAt = Date.now();
      if (Date.now() - availableAt > MAX_BLIND_MS) {
        // An inbox that goes on would show requests leaving, as if their nodes had died.
        this.inbox.end();
        // After so long, being connected again is not enough to answer.
        if (!this.nats.connected) directory.confirmedAt = 0;
      }
      nodes.sweep();
      line.sweep();
    });
  }
}
