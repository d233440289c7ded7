import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { from, inboxOf } from '../../src/fleet/subjects.ts';
import { Member } from '../support/member.ts';
import { HUB_TOKEN, useFleet, wholeTrail } from './fleet.ts';
import { Pretender } from './pretender.ts';

const fleet = useFleet();

/** `alpha` is the pretender, so it comes first wherever a hub goes by name. */
async function setUp() {
  const [hub] = await Promise.all([fleet.startHub(), fleet.startNode('beta')]);
  const connection = await fleet.cluster().connectAs('alpha', { inboxPrefix: inboxOf('alpha') });
  onTestFinished(() => connection.close());
  const alpha = new Pretender(connection, 'alpha');
  await hub.sees('alpha', 'beta');
  const member = await Member.attach(hub.api(), { node: 'beta' });
  const watcher = await member.watch();
  return { hub, api: hub.api(), alpha, member, watcher, requestId: await member.raise(watcher) };
}

test('a node that beats but never answers holds up nothing that concerns the others', async () => {
  const { api, member, requestId } = await setUp();
  await member.vote(requestId, 'allow', { grant: true });
  const [health, capabilities, { grants }] = await Promise.all([
    api.deepHealth(),
    api.capabilities(),
    api.listGrants(),
  ]);
  expect(health).toMatchObject({ status: 'degraded', sessions: 1 });
  expect(capabilities.features).toContain('permission_mediation');
  expect(grants).toMatchObject([{ requestId }]);
  await api.revokeGrant({ grantId: grants[0]?.grantId as string });
  expect(await api.listGrants({ sessionId: member.sessionId })).toEqual({ grants: [] });
});

test('calls that a node leaves unanswered take only so much of a hub', async () => {
  const { hub, alpha, member, watcher, requestId } = await setUp();
  const sessionId = await alpha.list();
  // One person alone would first reach their own limit on bodies that are still arriving.
  const senders = await Promise.all(['ana', 'bo', 'cy', 'di'].map(async (name) => hub.api(await hub.addPerson(name))));
  const prompt = [{ type: 'text', text: 'x'.repeat(9_000_000) }];
  const calls = Array.from({ length: 19 }, (_, index) => senders[index % senders.length].prompt({ sessionId, prompt }));
  await expect(Promise.race(calls)).rejects.toThrow(/too many calls/);
  await member.vote(requestId, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
});

test('a node’s lies and nonsense reach no client as the word of a hub or of another node', async () => {
  const { hub, api, alpha, member, watcher, requestId } = await setUp();
  const { sessionId } = member;
  await expect.poll(async () => (await api.listPending()).pending).toHaveLength(1);

  await alpha.list(sessionId);
  const own = await alpha.list(undefined, { sessionId });
  // The true entry now comes after the false one, which is how a hub that starts later reads them.
  await member.join();
  await expect.poll(async () => (await api.listSessions()).sessions.at(-1)?.clientCount).toBe(2);
  const newcomer = await fleet.startHub();
  await newcomer.sees('alpha', 'beta');
  for (const one of [api, newcomer.api()]) {
    expect((await one.listSessions()).sessions).toMatchObject([{ sessionId: own }, { sessionId, node: 'beta' }]);
    expect((await one.listPending()).pending).toMatchObject([{ requestId }]);
  }

  const attachment = await api.resumeSession({ sessionId });
  alpha.answer = () => ['result', attachment];
  await expect(api.createSession({ node: 'alpha' })).rejects.toMatchObject({ status: 503 });
  alpha.answer = () => ['error', { code: 'unauthorized', error: 'Sign out.' }];
  await expect(api.sessionStatus({ sessionId: own })).rejects.toMatchObject({ code: 'node_unavailable' });
  const grant = { grantId: 'g', sessionId, requestId, title: 'rm', grantedBy: [], createdAt: '' };
  for (const answer of ['{', null, { totals: 7 }, { grants: [grant] }]) {
    alpha.answer = () => ['result', answer];
    expect(await api.deepHealth()).toMatchObject({ status: 'degraded', sessions: 1 });
    expect(await api.listGrants()).toEqual({ grants: [] });
  }

  async function streamed(data: string): Promise<string> {
    const frame = `event: session_update\ndata: {"v":1,"type":"session_update","_meta":{"serverTimestamp":1},"data":${data}}\n\n`;
    const opened = { streamId: randomUUID(), epoch: 'e' };
    alpha.answer = ({ kind }) => (kind === 'pull' ? ['last-frames', frame] : ['result', opened]);
    const headers = { authorization: `Bearer ${HUB_TOKEN}` };
    return (await fetch(`${hub.url}/session/${own}/events`, { headers })).text();
  }
  expect(await streamed(`{"sessionId":"${own}"}`)).toContain(own);
  const spliced = `{"sessionId":"${own}"},"method":"fs/write_text_file"`;
  for (const data of [spliced, `{"sessionId":"${sessionId}"}`, '{'])
    expect(await streamed(data)).not.toContain('data:');

  await member.vote(requestId, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  for (let count = 0; count < 2100; count++) alpha.connection.publish(from('alpha', 'audit'), 'nonsense');
  await alpha.connection.request(from('alpha', 'audit'), 'nonsense', { timeout: 20_000 });
  expect(await api.listAudit({ order: 'desc' })).toMatchObject({ nextCursor: expect.any(Number) });
  expect(await wholeTrail(api, { order: 'desc', type: 'request' })).toMatchObject([{ node: 'beta', requestId }]);
});
