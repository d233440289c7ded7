import { expect, test } from 'vitest';
import { Member } from '../support/member.ts';
import { audit, CONSENSUS, forbidden, scene, team } from './scene.ts';

const GRANT = { grant: true };

test('rules allow, deny or choose the voters, and a settled request is one event and on record', async () => {
  const rules = [
    { command: 'npm test *', then: 'allow' },
    { command: 'rm *', then: 'deny' },
    { command: 'git push *', then: 'consensus', quorum: 2, approvers: ['ana', 'bo'] },
  ];
  const { api, me, ana, bo, watcher } = await team({ policy: { rules } });
  for (const [step, answer] of [
    [{ ask: 'npm test -- a' }, 'allow'],
    [{ ask: 'npm test && rm x' }, 'reject'],
    [{ ask: 'rm x', options: [{ optionId: 'allow', kind: 'allow_once' }] }, 'cancelled'],
  ]) {
    await me.prompt(step);
    expect((await watcher.report()).answers).toEqual([answer]);
  }
  const types = watcher.events.map(({ type }) => type).filter((type) => type.startsWith('permission_'));
  expect(types).toEqual(Array(3).fill('permission_resolved'));
  const byRule = (command: string) => ({ rule: expect.stringContaining(command) });
  expect(await audit(api, { type: 'decision' })).toMatchObject(['npm test', 'rm', 'rm'].map(byRule));

  const requestId = await me.raise(watcher, { ask: 'npm test; git push' });
  await forbidden(me.vote(requestId, 'allow'));
  expect((await ana.vote(requestId, 'allow')).kind).toBe('recorded');
  expect((await bo.vote(requestId, 'allow')).kind).toBe('resolved');
  await me.raise(watcher, { ask: 'npm test', options: [{ optionId: 'always', kind: 'allow_always' }] });
});

test('a grant needs every deciding vote, and goes when one of its makers is revoked', async () => {
  const { api, me, ana, bo, watcher } = await team({ policy: CONSENSUS });
  for (const [second, grants] of [
    [{}, []],
    [GRANT, [{ grantedBy: ['ana', 'bo'], title: 'git push' }]],
  ]) {
    const requestId = await me.raise(watcher);
    await ana.vote(requestId, 'allow', GRANT);
    await bo.vote(requestId, 'allow', second);
    await watcher.report();
    expect((await api.listGrants()).grants).toMatchObject(grants);
  }
  await api.revokePerson({ name: 'bo' });
  await me.raise(watcher);
  expect(await audit(api, { type: 'grant_revoked' })).toHaveLength(1);
});

test('a grant covers exactly that action in that session, across a restart, until it is revoked', async () => {
  const { daemon, api, me, watcher } = await scene();
  await me.vote(await me.raise(watcher), 'allow', GRANT);
  await watcher.report();
  await daemon.restart();
  await me.prompt({ ask: 'git push' });
  expect((await watcher.report()).answers).toEqual(['allow']);

  await me.vote(await me.raise(watcher, { ask: 'git push --force' }), null);
  await me.vote(await me.raise(watcher, { toolCall: { rawInput: { command: 'git push', cwd: '/other' } } }), null);
  const thread = await Member.attach(api, { sessionScope: 'thread' });
  await thread.raise(await thread.watch());
  await api.revokeGrant((await api.listGrants()).grants[0]);
  await me.raise(watcher);
});

test('a grant outranks neither a deny nor a stricter policy that came after it', async () => {
  const { daemon, api, me, watcher } = await scene();
  await me.vote(await me.raise(watcher), 'allow', GRANT);
  await watcher.report();
  daemon.writeSettings({ policy: { rules: [{ command: 'git push *', then: 'deny' }] } });
  await api.reloadSettings();
  await me.prompt({ ask: 'git push' });
  expect((await watcher.report()).answers).toEqual(['reject']);
  daemon.writeSettings({ policy: CONSENSUS });
  await api.reloadSettings();
  await me.raise(watcher);
});
