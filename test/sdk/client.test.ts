import { expect, test } from 'vitest';
import { nodeFetch } from '../../src/cli/client/node-fetch.ts';
import { OPERATIONS } from '../../src/protocol/operations/index.ts';
import { AssentError, createClient, SessionView } from '../../src/sdk/index.ts';
import { startDaemon } from '../support/daemon.ts';
import { agentText, Member, Watcher } from '../support/member.ts';
import { lossyProxy, recordingServer } from './servers.ts';

function viewOf(events) {
  const view = new SessionView();
  for (const event of events) view.apply(event);
  return view;
}

test.each([
  ['the global fetch', undefined],
  ['node:http', nodeFetch],
])('over %s, a stream loses and repeats nothing across kills, and keeps no stale request', async (_, fetch) => {
  let daemon = await startDaemon();
  const member = await Member.attach(createClient({ url: daemon.url, token: daemon.token, fetch }));
  const watcher = await member.watch();
  await member.prompt({ stream: 100_000, perSecond: 2000 });
  await expect.poll(() => watcher.events.filter(agentText).length).toBeGreaterThan(100);
  daemon = await daemon.restart();
  await watcher.next('turn_error');
  await member.raise(watcher);
  expect(viewOf(watcher.events).inbox.requests.size).toBe(1);
  daemon = await daemon.restart();
  await watcher.next('turn_error');

  const { events } = await daemon.api().sessionHistory({ sessionId: member.sessionId, limit: 100_000 });
  await expect.poll(() => watcher.events.filter(({ id }) => id !== undefined)).toEqual(events);
  expect(viewOf(watcher.events).inbox.requests.size).toBe(0);
  expect(viewOf(watcher.events).runningPromptId).toBeUndefined();
});

test('a request is not lost when the link drops before the stream has told of it', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
  const member = await Member.attach(daemon.api());
  await member.join();
  const requestId = await member.raise(await member.watch());
  await member.vote(requestId, 'allow');
  const proxy = await lossyProxy(daemon.port, (reply) => reply.slice(0, reply.indexOf('\r\n\r\n') + 4));
  const api = createClient({ url: proxy.url, token: daemon.token });
  const watcher = await Watcher.open((options) => api.followSession({ sessionId: member.sessionId }, options));
  await watcher.next('replay_complete');
  expect(watcher.events.filter(({ type }) => type === 'permission_request')).toHaveLength(1);
  expect(viewOf(watcher.events).inbox.requests.get(requestId)?.votesReceived).toBe(1);
});

test('a stream ends with its session, and throws once its credential is revoked', async () => {
  const daemon = await startDaemon();
  const owner = await Member.attach(daemon.api());
  const ana = await owner.join(daemon.api(await daemon.addPerson('ana')));
  const [owners, anas] = [await owner.watch(), await ana.watch()];
  await daemon.api().revokePerson({ name: 'ana' });
  expect(await anas.ended).toMatchObject({ code: 'unauthorized' });
  await daemon.api().closeSession({ sessionId: owner.sessionId });
  expect(await owners.ended).toBeUndefined();
});

test('errors are typed, whether from the daemon, from nothing or from something else', async () => {
  const daemon = await startDaemon();
  const error = await daemon
    .api()
    .sessionStatus({ sessionId: 'a/b?c' })
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(AssentError);
  expect(error).toMatchObject({ code: 'session_not_found', status: 404, details: { sessionId: 'a/b?c' } });
  await daemon.stop();
  await expect(daemon.api().whoAmI()).rejects.toMatchObject({ code: 'unreachable' });
  await recordingServer(daemon.port);
  await expect(daemon.api().whoAmI()).rejects.toMatchObject({ code: 'unreachable' });
});

test('an id cannot turn a call into another', async () => {
  const daemon = await startDaemon();
  const token = await daemon.addPerson('ana');
  await expect(daemon.api().revokeDevice({ name: 'ana', deviceId: '..' })).rejects.toMatchObject({
    code: 'invalid_request',
  });
  expect((await daemon.api(token).whoAmI()).name).toBe('ana');
});

test('the OpenAPI document needs a credential, and has every operation', async () => {
  const { url, token } = await startDaemon();
  expect((await fetch(`${url}/openapi.json`)).status).toBe(401);
  const { paths } = await (
    await fetch(`${url}/openapi.json`, { headers: { authorization: `Bearer ${token}` } })
  ).json();
  const ids = Object.values(paths).flatMap((methods) => Object.values(methods).map(({ operationId }) => operationId));
  expect(ids).toEqual(expect.arrayContaining(Object.keys(OPERATIONS)));
  const { parameters, requestBody } = paths['/permission/{requestId}'].post;
  expect(parameters[0]).toMatchObject({ name: 'requestId', in: 'path' });
  expect(requestBody.content['application/json'].schema.required).toEqual(['outcome']);
});
