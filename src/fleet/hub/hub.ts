import * as z from 'zod';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { inSession, type Operation, parseInput } from '../../protocol/operations/define.ts';
import { OPERATIONS, type OperationName, type Output } from '../../protocol/operations/index.ts';
import type { Caller, Feed, Principal, Sessions } from '../../sessions/interface.ts';
import { requireRole } from '../../sessions/roles.ts';
import { forward, nodeFor } from './forward.ts';
import { BY_THE_SESSIONS_NODE, HUB_HANDLERS, type HubContext } from './handlers.ts';
import { isFromNode } from './line.ts';
import { HubRefusals } from './refusals.ts';
import { pullInto } from './remote-feed.ts';

const openedStreamSchema = z.object({
  streamId: z.uuid(),
  epoch: z.string().regex(/^[\w-]+$/),
  lastEventId: z.int().optional(),
});

/** The sessions of all nodes, behind the interface that a daemon's transports call. It decides nothing about a request. */
export class Hub implements Sessions {
  readonly refusals: HubRefusals;

  constructor(private readonly context: HubContext) {
    this.refusals = new HubRefusals(context.fleet);
  }

  authenticate(credential: string | undefined, address: string): Principal {
    this.context.fleet.requireAvailable();
    return this.context.fleet.authenticator.authenticate(credential, address);
  }

  onRevoked(principal: Principal, listener: () => void): () => void {
    return this.context.fleet.connections.add(principal, listener);
  }

  async call<Name extends OperationName>(name: Name, caller: Caller, input: unknown): Promise<Output<Name, Feed>> {
    try {
      return (await this.#dispatch(name, caller, input)) as Output<Name, Feed>;
    } catch (error) {
      if (error instanceof AssentError) {
        if (error.status === 403 && !isFromNode(error)) await this.refusals.record(name, caller, error);
        throw error;
      }
      this.context.fleet.log('error', `${name} failed: ${messageOf(error)}`, { stack: (error as Error).stack });
      throw new AssentError(
        'fleet_unavailable',
        'The hub got no usable answer from the fleet. Its log has the details.',
      );
    }
  }

  #dispatch(name: OperationName, caller: Caller, input: unknown): unknown {
    const { fleet } = this.context;
    const handler = HUB_HANDLERS[name];
    const operation: Operation = OPERATIONS[name];
    fleet.requireAvailable();
    fleet.authenticator.confirm(caller.principal.credentialHash);
    if (handler === BY_THE_SESSIONS_NODE) return this.#passOn(name, caller, input);
    requireRole(caller, operation.role);
    return handler(this.context, caller, parseInput(operation.input, input) as never);
  }

  async #passOn(name: OperationName, caller: Caller, input: unknown): Promise<unknown> {
    const { fleet } = this.context;
    requireRole(caller, 'viewer');
    const node = await nodeFor(fleet, input).catch((error: AssentError) => {
      if (name !== 'detach' || error.code !== 'session_not_found') throw error;
    });
    const result = node && (await forward(fleet, node, name, caller, input));
    if (node && name === 'sessionStatus') return Object.assign({}, result, { node: node.name });
    if (!node || name !== 'followSession') return result;
    const { sessionId } = inSession.parse(input);
    const { streamId, epoch, lastEventId } = openedStreamSchema.parse(result);
    return {
      ...fleet.connections.feed(caller.principal, epoch, (sink) =>
        pullInto(sink, fleet, { node, sessionId, streamId }),
      ),
      lastEventId,
    };
  }
}
