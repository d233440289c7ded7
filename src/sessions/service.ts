import { isObject } from '../protocol/acp.ts';
import { AssentError, messageOf } from '../protocol/errors.ts';
import { type Operation, parseInput } from '../protocol/operations/define.ts';
import { OPERATIONS, type OperationName, type Output } from '../protocol/operations/index.ts';
import { isStoreError } from '../store/database.ts';
import { announceSettings } from './apply-settings.ts';
import { actorOf } from './clients.ts';
import { Core, type CoreOptions } from './core.ts';
import { attachHandlers } from './handlers/attach.ts';
import { daemonHandlers } from './handlers/daemon.ts';
import { notificationHandlers } from './handlers/notifications.ts';
import { peopleHandlers } from './handlers/people.ts';
import type { Handlers } from './handlers/types.ts';
import { watchHandlers } from './handlers/watch.ts';
import { workHandlers } from './handlers/work.ts';
import { startHousekeeping } from './housekeeping.ts';
import { Idempotency } from './idempotency.ts';
import type { Caller, Feed, Principal, Sessions } from './interface.ts';
import { recover } from './recovery.ts';
import { requireRole } from './roles.ts';

const HANDLERS: Handlers = {
  ...attachHandlers,
  ...watchHandlers,
  ...workHandlers,
  ...peopleHandlers,
  ...daemonHandlers,
  ...notificationHandlers,
};

/** The sessions of this daemon. Every call from every transport passes through `call`. */
export class LocalSessions implements Sessions {
  readonly core: Core;
  readonly #idempotency: Idempotency;
  #stopHousekeeping: (() => void) | undefined;
  #stopping = false;

  constructor(options: CoreOptions) {
    this.core = new Core(options);
    this.#idempotency = new Idempotency(options.store);
    options.store.journal.on('failed', (failure) => this.#onStoreFailure(failure));
    options.store.journal.on('recovered', () => {
      options.log('info', 'The store can be written again.');
      this.core.host.setPaused(false);
    });
  }

  /** Resolves once what a crash left open has been closed on disk. */
  start(): Promise<void> {
    recover(this.core);
    announceSettings(this.core);
    this.#stopHousekeeping = startHousekeeping(this.core);
    return this.core.store.journal.settled();
  }

  async stop(): Promise<void> {
    const { registry, refusals, inbox, host } = this.core;
    this.#stopping = true;
    this.#stopHousekeeping?.();
    refusals.flush();
    await Promise.all(registry.live.map((session) => session.suspend()));
    inbox.end();
    await host.stop();
  }

  authenticate(credential: string | undefined, address: string): Principal {
    return this.core.authenticator.authenticate(credential, address);
  }

  onRevoked(principal: Principal, listener: () => void): () => void {
    return this.core.connections.add(principal, listener);
  }

  async call<Name extends OperationName>(name: Name, caller: Caller, input: unknown): Promise<Output<Name, Feed>> {
    const { journal } = this.core.store;
    const onlyReads = OPERATIONS[name].route.startsWith('GET');
    if (this.#stopping) throw new AssentError('shutting_down', 'The daemon is stopping.');
    if (journal.failure && !onlyReads) throw journal.failure;
    try {
      return (await this.#dispatch(name, caller, input)) as Output<Name, Feed>;
    } catch (error) {
      throw this.#noteFailure(name, caller, input, error);
    } finally {
      // Written before told: a refusal too can reveal a decision.
      if (!(onlyReads && journal.failure)) await journal.settled();
    }
  }

  #dispatch(name: OperationName, caller: Caller, input: unknown): unknown {
    const { core } = this;
    const operation: Operation = OPERATIONS[name];
    core.authenticator.confirm(caller.principal.credentialHash);
    if (name === 'runShell') core.shell.gate(caller);
    requireRole(caller, operation.role);
    const parsed = parseInput(operation.input, input);
    const run = (): unknown => HANDLERS[name](core, caller, parsed as never);
    if (!operation.idempotent || caller.idempotencyKey === undefined) return run();
    return this.#idempotency.once(caller.principal.person, caller.idempotencyKey, [name, parsed], run);
  }

  /** Audits a refusal that the mediator has not, and keeps the details of a bug for the operator. */
  #noteFailure(operation: OperationName, caller: Caller, input: unknown, error: unknown): AssentError {
    const { log, store, refusals, registry } = this.core;
    if (!(error instanceof AssentError)) {
      log('error', `${operation} failed: ${messageOf(error)}`, { stack: (error as Error).stack });
      return isStoreError(error)
        ? new AssentError('store_unavailable', `The store cannot be read: ${messageOf(error)}.`)
        : new AssentError('internal_error', 'The daemon failed at this call. Its log has the details.');
    }
    if (error.status !== 403 || error.code === 'permission_forbidden' || store.journal.failure) return error;
    const { sessionId, requestId } = isObject(input) ? input : {};
    const request = this.core.inbox.state.requests.get(requestId as string);
    const session = registry.peek(request?.sessionId ?? (sessionId as string));
    const actor = actorOf(caller, session?.clients.find(caller));
    if (refusals.admit(actor)) {
      const about = { sessionId: session?.id, requestId: request?.requestId, operation, message: error.message };
      store.audit.append({ type: 'refusal', ...about, ...actor, outcome: 'refused', reason: error.code });
    }
    return error;
  }

  /** No vote can be recorded now, so nothing may wait for one; and the agent is held, so nothing piles up. */
  #onStoreFailure({ message, code }: AssentError): void {
    this.core.log('error', message, { code });
    this.core.host.setPaused(true);
    for (const session of this.core.registry.live) {
      session.cancelRequests('agent_lost', message);
      for (const reader of session.log.readers) reader.tell([{ type: 'stream_error', data: { error: message, code } }]);
    }
  }
}
