import { expect, test } from 'vitest';
import { startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { audit, CONSENSUS, forbidden, refused, scene, team } from './scene.ts';

test('an invitation pairs one device, once, and can do nothing else', async () => {
  const daemon = await startDaemon();
  const api = daemon.api();
  const { code, link } = await api.invite({ name: 'ana', role: 'approver' });
  expect(link).toBe(`${daemon.url}/#pair=${code}`);
  const results = await Promise.allSettled([1, 2, 3].map(() => daemon.api(code).pair({ device: 'phone' })));
  expect(results.map(({ reason }) => reason?.code).sort()).toEqual(['invitation_used', 'invitation_used', undefined]);
  const brief = await api.invite({ name: 'ana', expiresInMs: 1 });
  await daemon.restart();
  await refused(daemon.api(code).pair(), 'invitation_used');
  await refused(daemon.api(brief.code).pair(), 'invitation_expired');
  expect((await api.listPeople()).people[1]).toMatchObject({ devices: [{ label: 'phone' }], invitations: [] });
});

test('a name that is taken, or could pass for one, changes nothing', async () => {
  const daemon = await startDaemon();
  await daemon.addPerson('bill');
  for (const name of ['bill', 'Bill', 'bi11', 'biII', 'owner', '0wner']) {
    await refused(daemon.addPerson(name), 'name_taken');
  }
  for (const name of ['b\u0456ll', 'two words', '']) await refused(daemon.addPerson(name), 'invalid_request');
  await refused(daemon.api().addPerson({ name: 'boss', role: 'owner' }), 'invalid_request');
  await refused(daemon.api().revokePerson({ name: 'owner' }), 'invalid_request');
  expect((await daemon.api().listPeople()).people).toHaveLength(2);
});

test('a person is one voter however they connect, and those who are away count', async () => {
  const { daemon, api, me, watcher } = await scene({ policy: CONSENSUS });
  const away = daemon.api(await daemon.addPerson('ana'));
  const tab = await me.join();
  const phone = await me.join(daemon.api((await daemon.api((await api.invite({ name: 'owner' })).code).pair()).token));
  const requestId = await me.raise(watcher);
  for (const client of [me, tab, phone]) {
    expect(await client.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  }
  const vote = { requestId, outcome: { outcome: 'selected', optionId: 'allow' }, comment: 'fine' } as const;
  await refused(away.vote(vote, me.as), 'invalid_client_id');
  await away.vote(vote);
  expect((await watcher.next('permission_resolved')).data).toMatchObject({
    decidedBy: 'ana',
    votes: [{ voter: 'owner' }, { voter: 'ana', comment: 'fine' }],
  });
  expect(await audit(api, { person: 'ana', type: 'vote' })).toMatchObject([{ comment: 'fine', address: '127.0.0.1' }]);
});

test('revoking everyone does not let the owner’s tabs make a quorum again', async () => {
  const { daemon, api, me, watcher } = await scene({ policy: CONSENSUS });
  await me.join();
  await daemon.addPerson('ana');
  await api.revokePerson({ name: 'ana' });
  await daemon.restart();
  await me.prompt({ ask: 'ls' });
  expect((await watcher.next('permission_resolved')).data.reason).toBe('no_quorum');
});

test.each(['person', 'device'])('revoking a %s ends its streams and takes back its votes', async (what) => {
  const { daemon, api, me, ana, bo, watcher } = await team({ policy: CONSENSUS });
  const hers = await ana.watch();
  const { deviceId } = await ana.api.whoAmI();
  const requestId = await me.raise(watcher);
  await ana.vote(requestId, 'allow');
  await (what === 'person' ? api.revokePerson({ name: 'ana' }) : api.revokeDevice({ name: 'ana', deviceId }));
  expect(await hers.ended).toMatchObject({ code: 'unauthorized' });
  expect(await bo.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  expect(await audit(api, { type: 'vote_withdrawn' })).toMatchObject([{ person: 'ana' }]);
  await daemon.restart();
  await refused(ana.api.whoAmI(), 'unauthorized');
});

test('approvers and selfApproval narrow the voters, and a veto decides at once', async () => {
  const policy = { ...CONSENSUS, approvers: ['ana', 'bo', 'cy'], selfApproval: false, veto: true };
  const { daemon, me, ana, bo, watcher } = await team({ policy });
  await daemon.addPerson('cy');
  const requestId = await ana.raise(watcher);
  await forbidden(me.vote(requestId, 'allow'));
  await forbidden((await ana.join()).vote(requestId, 'allow'));
  expect(await bo.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 1 });
  await bo.vote(requestId, 'reject');
  expect((await watcher.report()).answers).toEqual(['reject']);
});

test('what a role may do depends on what it acts on', async () => {
  const { daemon, me, ana, rae, watcher, sessionId } = await team();
  const viewer = daemon.api(await daemon.addPerson('vi', 'viewer'));
  await refused(viewer.createSession({ sessionScope: 'thread' }), 'role_forbidden');
  const requestId = await me.raise(watcher);
  for (const optionId of ['allow', 'reject']) await refused(rae.vote(requestId, optionId), 'role_forbidden');
  await refused(rae.api.setConfigOption({ sessionId, configId: 'mode', value: 'plan' }), 'role_forbidden');
  await rae.vote(requestId, null);

  const [own, others] = await Promise.all([rae, ana].map(({ api }) => Member.attach(api, { sessionScope: 'thread' })));
  for (const id of [sessionId, others.sessionId])
    await refused(rae.api.closeSession({ sessionId: id }), 'role_forbidden');
  await rae.api.closeSession({ sessionId: own.sessionId });
  await refused(viewer.resumeSession({ sessionId: own.sessionId }), 'role_forbidden');
});
