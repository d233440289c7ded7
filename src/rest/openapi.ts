import type { Sessions } from '../sessions/interface.ts';
import { sendJson } from './json.ts';
import type { HttpServer } from './server.ts';

export function addOpenApi(server: HttpServer, sessions: Sessions): void {
  let document: Promise<object> | undefined;
  server.route('GET /openapi.json', async ({ request, response }) => {
    // Holds the caller to a viewer's role, which an invitation does not have.
    await sessions.call('whoAmI', server.gate.callerOf(request), {});
    document ??= import('./openapi-document.ts').then(({ openApiDocument }) => openApiDocument());
    sendJson(response, 200, await document);
  });
}
