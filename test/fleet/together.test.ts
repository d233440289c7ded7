import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Member, Watcher } from '../support/member.ts';
import { NODES, PATIENTLY, TWO_PEOPLE, useFleet, wholeTrail } from './fleet.ts';

const fleet = useFleet();
const ALLOW = { outcome: 'selected', optionId: 'allow' } as const;

test('two people on different hubs complete a quorum on one node', async () => {
  const { east, west, beta } = await fleet.startAll({ policy: TWO_PEOPLE });
  const [anaToken, boToken] = [await east.addPerson('ana'), await east.addPerson('bo')];
  const ana = await Member.attach(east.api(anaToken), { node: 'beta' });
  const bo = west.api(boToken);
  const [watcher, inbox] = [await ana.watch(), await Watcher.open((options) => bo.followPending({}, options))];
  const marker = join(beta.workspace, 'marker');
  await ana.raise(watcher, { touch: marker });

  const { requestId, electorate } = (await inbox.next('permission_request')).data;
  expect(electorate).toEqual(['owner', 'ana', 'bo']);
  await ana.vote(requestId, 'allow');
  expect(await west.api(anaToken).vote({ requestId, outcome: ALLOW })).toEqual({ kind: 'recorded', votesNeeded: 1 });
  expect((await inbox.next('permission_partial_vote')).data.votes).toMatchObject([{ voter: 'ana' }]);
  expect(existsSync(marker)).toBe(false);

  expect(await bo.vote({ requestId, outcome: ALLOW })).toMatchObject({ kind: 'resolved' });
  expect((await watcher.report()).answers).toEqual(['allow']);
  expect(existsSync(marker)).toBe(true);
  expect((await inbox.next('permission_resolved')).data.decidedBy).toBe('bo');
  await expect(bo.vote({ requestId, outcome: ALLOW })).rejects.toMatchObject({ code: 'permission_already_resolved' });

  const decisions = () => wholeTrail(west.api(), { type: 'decision', person: 'ana' });
  await expect
    .poll(decisions)
    .toMatchObject([{ node: 'beta', requestId, votes: [{ person: 'ana' }, { person: 'bo' }] }]);
  expect(await wholeTrail(east.api(), { node: 'hub' })).toMatchObject([{ name: 'ana' }, { name: 'bo' }]);
});

test('one inbox and one list hold the sessions of all nodes, and clients of both hubs share a session', async () => {
  const { east, west, gamma } = await fleet.startAll();
  const [one, other] = [await Member.attach(east.api()), await Member.attach(west.api())];
  expect(other.sessionId).toBe(one.sessionId);
  expect(await west.api().sessionStatus({ sessionId: one.sessionId })).toMatchObject({ node: 'alpha' });
  for (const node of NODES)
    await (await Member.attach(east.api(), { node, sessionScope: 'thread' })).prompt({ ask: node });
  await west.api().createSession({ cwd: gamma.workspace, sessionScope: 'thread' });

  const asked = async () => (await west.api().listPending()).pending.map(({ toolCall }) => toolCall.title).sort();
  await expect.poll(asked).toEqual(NODES);
  const nodesOfSessions = async () => (await west.api().listSessions()).sessions.map(({ node }) => node);
  await expect.poll(nodesOfSessions).toEqual(['gamma', 'gamma', 'beta', 'alpha', 'alpha']);
  expect((await west.cli('nodes')).stdout).toMatch(/alpha +up.*\nbeta +up.*\ngamma +up/);
  expect(await west.api().deepHealth()).toMatchObject({ status: 'ok', sessions: 5, pendingPermissions: 3 });
  await expect(west.api().createSession({ node: 'delta' })).rejects.toMatchObject({ code: 'node_not_found' });
});

test('a vote through a hub is never local', async () => {
  const { hub, node } = await fleet.startPair({ policy: { permissionStrategy: 'local-only' } });
  const member = await Member.attach(hub.api());
  const watcher = await member.watch();
  const requestId = await member.raise(watcher);
  await expect(member.vote(requestId, 'allow')).rejects.toMatchObject({ details: { reason: 'remote_not_allowed' } });
  await node.api().vote({ requestId, outcome: ALLOW });
  expect((await watcher.report()).answers).toEqual(['allow']);
});

test('revoking on one hub closes streams on the other and takes the vote off the node', async () => {
  const { east, west, alpha } = await fleet.startAll({ policy: TWO_PEOPLE });
  const [anaToken, boToken] = [await east.addPerson('ana'), await east.addPerson('bo')];
  const ana = await Member.attach(west.api(anaToken));
  const [watcher, inbox] = [await ana.watch(), await Watcher.open((options) => ana.api.followPending({}, options))];
  const requestId = await ana.raise(watcher);
  await ana.vote(requestId, 'allow');

  await east.api().revokePerson({ name: 'ana' });
  for (const stream of [watcher, inbox]) expect(await stream.ended).toMatchObject({ code: 'unauthorized' });
  await expect(ana.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'unauthorized' });
  expect(await west.api(boToken).vote({ requestId, outcome: ALLOW })).toEqual({ kind: 'recorded', votesNeeded: 1 });
  await expect(alpha.api().addPerson({ name: 'ana', role: 'approver' })).rejects.toThrow(/from the fleet/);
  await expect(alpha.api(boToken).whoAmI()).rejects.toMatchObject({ code: 'unauthorized' });
});

test('an invitation works once, even when it is used on two hubs at the same moment', async () => {
  const [east, west] = await Promise.all([fleet.startHub(), fleet.startHub()]);
  const { code } = await east.api().invite({ name: 'ana', role: 'approver' });
  await expect.poll(async () => (await west.api().listPeople()).people.length).toBe(2);
  const attempts = await Promise.allSettled([east, west, east, west].map((hub) => hub.api(code).pair()));
  expect(attempts.map((attempt) => (attempt.status === 'rejected' ? attempt.reason.code : 'paired')).sort()).toEqual([
    ...Array(3).fill('invitation_used'),
    'paired',
  ]);
});

test('changes to people that race on two hubs are all kept, and audited once each', async () => {
  const hubs = await Promise.all([fleet.startHub(), fleet.startHub()]);
  const namesOf = (prefix: string) => Array.from({ length: 30 }, (_, index) => `${prefix}${10 + index}`);
  const [leavers, joiners] = [namesOf('leaver'), namesOf('joiner')];
  await Promise.all(leavers.map((name, index) => hubs[index % 2].addPerson(name)));
  await Promise.all([
    ...leavers.map((name, index) => hubs[index % 2].api().revokePerson({ name })),
    ...joiners.map((name, index) => hubs[index % 2].addPerson(name)),
  ]);

  for (const hub of hubs) {
    const present = async () => (await hub.api().listPeople()).people.map(({ name }) => name).sort();
    await expect.poll(present).toEqual([...joiners, 'owner']);
  }
  const audited = async () =>
    (await wholeTrail(hubs[0].api()))
      .map(({ name }) => name)
      .filter(Boolean)
      .sort();
  await expect.poll(audited).toEqual([...joiners, ...leavers, ...leavers].sort());
});

test('what is larger than a NATS message passes whole: prompt, event, inbox and audit entry', async () => {
  const { hub, node } = await fleet.startPair();
  const member = await Member.attach(hub.api());
  const watcher = await member.watch();
  const toolCall = { rawInput: { command: 'é'.repeat(1_500_000) } };
  const requestId = await member.raise(watcher, { toolCall });
  const shown = async () => (await hub.api().listPending()).pending[0]?.toolCall.rawInput;
  await expect.poll(async () => JSON.stringify(await shown()) === JSON.stringify(toolCall.rawInput)).toBe(true);
  await member.vote(requestId, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  const own = JSON.stringify(await wholeTrail(node.api()));
  await expect.poll(async () => JSON.stringify(await wholeTrail(hub.api(), { node: 'alpha' })) === own).toBe(true);
});

test('one hub sends the webhooks, and the other takes over, repeating a message only under the same id', async () => {
  const heard: { type: string; messageId: unknown }[] = [];
  const receiver = createServer(async (request, response) => {
    heard.push({ ...((await json(request)) as { type: string }), messageId: request.headers['webhook-id'] });
    response.end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void receiver.close());
  await new Promise((resolve) => receiver.once('listening', resolve));
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`;
  const settings = {
    notifications: { webhooks: [{ url, secret: `whsec_${Buffer.alloc(32, 7).toString('base64')}` }] },
  };
  const east = await fleet.startHub({ settings });
  await fleet.startNode('alpha');
  await east.sees('alpha');
  const west = await fleet.startHub({ settings });
  await west.sees('alpha');

  const member = await Member.attach(west.api());
  const watcher = await member.watch();
  const first = await member.raise(watcher);
  const about = (requestId: string) => heard.filter((message) => JSON.stringify(message).includes(requestId));
  await expect.poll(() => about(first)).toHaveLength(1);
  await member.vote(first, 'allow');
  await expect.poll(() => about(first)).toHaveLength(2);

  await east.stop('SIGKILL');
  const second = await member.raise(watcher);
  await expect.poll(() => about(second), PATIENTLY).toHaveLength(1);
  // The sender may have died between delivering a message and recording that it had.
  const [waiting, resolved, ...repeats] = about(first);
  expect([waiting?.type, resolved?.type]).toEqual(['request.waiting', 'request.resolved']);
  for (const repeat of repeats) expect([waiting, resolved]).toContainEqual(repeat);
}, 120_000);
