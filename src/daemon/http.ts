import { addAcp } from '../acp/routes.ts';
import type { Log } from '../protocol/log.ts';
import { addAuditExport } from '../rest/audit-export.ts';
import { addConsole } from '../rest/console.ts';
import { Gate, isLoopback } from '../rest/gate.ts';
import { addMetrics } from '../rest/metrics.ts';
import { addOpenApi } from '../rest/openapi.ts';
import { addRestRoutes, type Prove } from '../rest/routes.ts';
import { HttpServer } from '../rest/server.ts';
import type { Sessions } from '../sessions/interface.ts';
import type { Network } from './network.ts';

export interface Front {
  /** Returns the port. */
  listen(): Promise<number>;
  close(): Promise<void>;
}

/** Puts every transport in front of `sessions`, on one port. */
export async function createFront(sessions: Sessions, network: Network, log: Log, prove?: Prove): Promise<Front> {
  if (!network.tls && !isLoopback(network.hostname) && !network.publicUrl?.startsWith('https:')) {
    const fix = 'Add --tls-cert and --tls-key, or stay on loopback behind an HTTPS proxy with --public-url.';
    log('warn', `With --hostname ${network.hostname} and no TLS, anyone on the network can read the tokens. ${fix}`);
  }
  const server = await HttpServer.create(new Gate(sessions, network), log, network.tls);
  addRestRoutes(server, sessions, prove);
  for (const add of [addAuditExport, addOpenApi, addMetrics, addConsole]) add(server, sessions);
  const closeAcp = addAcp(server, sessions, log);
  return {
    listen: () => server.listen(network.port, network.hostname),
    close() {
      closeAcp();
      return server.close();
    },
  };
}
