import type { Log } from '../protocol/log.ts';
import type { HttpServer } from '../rest/server.ts';
import type { Sessions } from '../sessions/interface.ts';

/** Serves /acp. Returns what closes its connections. */
export function addAcp(_server: HttpServer, _sessions: Sessions, _log: Log): () => void {
  return () => {};
}
