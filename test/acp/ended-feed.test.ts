import { expect, test } from 'vitest';
import { AcpConnection } from '../../src/acp/connection.ts';
import type { Call } from '../../src/acp/peer.ts';
import type { Sink } from '../../src/sessions/interface.ts';
import { startDaemon } from '../support/daemon.ts';
import { scriptOf } from '../support/member.ts';
import type { Message } from './client.ts';

test('a connection whose feed ends while the session lives fails its prompt and stops being a voter', async () => {
  const api = (await startDaemon()).api();
  const { sessionId, publicClientId } = await api.createSession();
  // The daemon is real but for the feed, which otherwise ends like this only on a read error or a lost node.
  let sink: Sink | undefined;
  const open = (given: Sink) => {
    sink = given;
    return { resume() {}, close() {} };
  };
  const call = (async (name, input, options) =>
    name === 'followSession' ? { open } : api[name](input, options)) as Call;
  const messages: Message[] = [];
  const send = (outgoing) => messages.push(...outgoing.map(({ json }) => JSON.parse(json))) > 0;
  const connection = new AcpConnection({ send, carries: () => true }, { log() {}, join: false, spareShared: false });
  const request = (method: string, params: object) =>
    connection.receiveText(JSON.stringify({ jsonrpc: '2.0', id: method, method, params }), call);

  request('initialize', { protocolVersion: 1 });
  request('session/resume', { sessionId });
  await expect.poll(() => sink).toBeDefined();
  request('session/prompt', { sessionId, prompt: scriptOf([{ ask: 'git push' }]) });
  await expect.poll(async () => (await api.listPending()).pending).toHaveLength(1);

  sink?.end();
  await expect
    .poll(() => messages.at(-1))
    .toMatchObject({ id: 'session/prompt', error: { data: { code: 'session_closed' } } });
  await expect.poll(async () => (await api.sessionStatus({ sessionId })).clients).toMatchObject([{ publicClientId }]);
  expect((await api.listPending()).pending).toHaveLength(1);
});
