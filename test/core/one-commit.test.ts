// Calls that land in the same turn of the event loop, and so in the same commit.
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { scratchHome } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';
import { embedded, linesOf } from './scene.ts';

test('an approval decided just before a cancel reaches the agent before it', async () => {
  const stdin = join(scratchHome(), 'stdin');
  const agentCommand = ['sh', '-c', 'tee "$0" | "$@"', stdin, process.execPath, SCRIPTED_AGENT];
  const { api, sessions, caller } = await embedded({ agentCommand });
  const me = await Member.attach(api);
  const requestId = await me.raise(await me.watch());
  const vote = sessions.call('vote', caller, { requestId, outcome: { outcome: 'selected', optionId: 'allow' } });
  // Each HTTP request has a callback of its own, so promises settle between two of them.
  await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
  await Promise.all([vote, sessions.call('cancelTurn', caller, { sessionId: me.sessionId })]);
  const order = () => linesOf(stdin).flatMap((line) => /"optionId":"allow"|session\/cancel/.exec(line) ?? []);
  await expect.poll(order).toHaveLength(2);
  expect(order()).toEqual(['"optionId":"allow"', 'session/cancel']);
});

test('a reader that acts on another session as it reads loses none of that session’s events', async () => {
  const { api, sessions, caller } = await embedded();
  const [first, second] = await Promise.all([1, 2].map(() => Member.attach(api, { sessionScope: 'thread' })));
  const watcher = await second.watch();
  const requestId = await second.raise(watcher);
  const feed = await sessions.call('followSession', caller, { sessionId: first.sessionId });
  const write = () => !!sessions.call('vote', caller, { requestId, outcome: { outcome: 'cancelled' } });
  const subscription = feed.open({ write, end() {} });
  await Promise.all([
    sessions.call('cancelTurn', caller, { sessionId: first.sessionId }),
    sessions.call('prompt', caller, { sessionId: second.sessionId, prompt: [{ type: 'text', text: 'queued' }] }),
  ]);
  subscription.close();
  await watcher.next('turn_complete');
  expect(watcher.events.map(({ type }) => type)).toContain('permission_resolved');
  expect((await api.listPending()).pending).toEqual([]);
});

test('a session whose founder is about to attach does not give way to another', async () => {
  const { sessions, caller } = await embedded({ maxSessions: 1 });
  const create = () => sessions.call('createSession', caller, { sessionScope: 'thread' });
  let done = false;
  const first = create().finally(() => {
    done = true;
  });
  const rivals = [];
  for (; !done; await nextTurn()) rivals.push(create().catch(({ code }) => code));
  await first;
  expect(new Set(await Promise.all(rivals))).toEqual(new Set(['session_limit_exceeded']));
});
