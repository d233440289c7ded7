import { PermissionViolationError, RequestError } from '@nats-io/transport-node';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { nodeNameSchema } from '../../protocol/operations/fleet.ts';
import type { AuditOutbox } from '../audit-outbox.ts';
import type { Nats } from '../connection.ts';
import { HUB_CHAIN, nameClaim } from '../subjects.ts';

const CLAIM_TIMEOUT_MS = 2000;

export function checkNodeName(node: string): void {
  const problem =
    node === HUB_CHAIN ? 'that name is reserved' : nodeNameSchema.safeParse(node).error?.issues[0]?.message;
  if (problem) throw new AssentError('invalid_settings', `"${node}" cannot name a node: ${problem}.`);
}

/** Throws if a running node has the name, or another node's audit chain is stored under it. */
export async function claimName({ connection }: Nats, node: string, outbox: AuditOutbox): Promise<void> {
  connection.subscribe(nameClaim(node), { callback: (error, message) => void (error || message.respond()) });
  const answer = await connection
    .request(nameClaim(node), '', { timeout: CLAIM_TIMEOUT_MS })
    .catch((error: unknown) => error);
  if (!(answer instanceof Error)) {
    throw new AssentError('node_name_taken', `A node named "${node}" is already running. Choose another --node.`);
  }
  if (answer instanceof PermissionViolationError || answer.cause instanceof PermissionViolationError) {
    const problem = `This NATS user may not act as the node "${node}" (${messageOf(answer)})`;
    throw new AssentError('fleet_unavailable', `${problem}. Give the node the user of its own name.`);
  }
  // A claim that merely timed out is from a run that died so recently that the server has not noticed.
  if (!(answer instanceof RequestError) && answer.name !== 'TimeoutError') throw answer;

  // Before the first hub has run there is no stream to look in, and the outbox checks again before it writes.
  await outbox.locate().catch((error: unknown) => {
    if (error instanceof AssentError) throw error;
  });
}
