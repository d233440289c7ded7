import type { IncomingMessage } from 'node:http';
import { isObject } from '../protocol/acp.ts';
import { CONSOLE_SESSION_PATH, type Pairing } from '../protocol/console.ts';
import { AssentError } from '../protocol/errors.ts';
import { OWNER } from '../protocol/roles.ts';
import type { Caller, Sessions } from '../sessions/interface.ts';
import { addConsoleFiles } from './console-files.ts';
import { expiredCookie, sealCookie } from './cookie.ts';
import { readJson, sendJson } from './json.ts';
import type { HttpServer } from './server.ts';

/** Serves the console's files, and the two routes that give a browser its cookie and take it away. */
export function addConsole(server: HttpServer, sessions: Sessions): void {
  const { gate } = server;

  function callerInConsole(request: IncomingMessage): Caller {
    const caller = gate.callerOf(request);
    if (gate.isFromConsole(request)) return caller;
    throw new AssentError('origin_forbidden', 'Only the console may use this route. Other clients use POST /pair.');
  }

  /** Whom the cookie that the browser already has stands for, if anyone. */
  function signedIn(request: IncomingMessage): Caller | undefined {
    const token = gate.cookieOf(request);
    try {
      return token === undefined ? undefined : gate.callerOf(request, token);
    } catch (error) {
      if (error instanceof AssentError && error.status < 500) return undefined;
      throw error;
    }
  }

  const signOut = (caller: Caller): Promise<void> =>
    sessions.call('revokeDevice', caller, { name: caller.principal.person, deviceId: caller.principal.deviceId });

  /** The owner's token stands for an invitation, so that the browser gets a device of its own that can be revoked. */
  async function asInvitee(request: IncomingMessage, caller: Caller): Promise<Caller> {
    const { role } = caller.principal;
    if (role === 'invitee') return caller;
    if (role !== 'owner') {
      throw new AssentError('role_forbidden', 'A browser is paired with an invitation link. Ask the owner for one.');
    }
    return gate.callerOf(request, (await sessions.call('invite', caller, { name: OWNER })).code);
  }

  server.route(`POST ${CONSOLE_SESSION_PATH}`, async ({ request, response }) => {
    const caller = callerInConsole(request);
    const body = await readJson(request, caller.principal.person);
    const { device, replace } = isObject(body) ? body : {};
    const name = caller.principal.person;
    const previous = signedIn(request);
    if (previous && replace !== true) return sendJson(response, 200, { name } satisfies Pairing);
    const { token } = await sessions.call('pair', await asInvitee(request, caller), { device });
    if (previous) await signOut(previous);
    const { cookie, key } = sealCookie(request, token);
    sendJson(response, 201, { name, key } satisfies Pairing, { 'set-cookie': cookie });
  });

  server.route(`DELETE ${CONSOLE_SESSION_PATH}`, async ({ request, response }) => {
    await signOut(callerInConsole(request));
    response.writeHead(204, { 'set-cookie': expiredCookie(request) }).end();
  });

  addConsoleFiles(server);
}
