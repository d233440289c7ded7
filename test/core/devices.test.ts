import { expect, test } from 'vitest';
import { scene } from './scene.ts';

test('revoking a device ends its grants, clients and queued prompts, and no other device’s', async () => {
  const { daemon, api, me, watcher, sessionId } = await scene();
  const { token, deviceId } = await daemon.api((await api.invite({ name: 'owner' })).code).pair({});
  const phone = await me.join(daemon.api(token));
  for (const [voter, ask] of [
    [phone, 'git push'],
    [me, 'npm test'],
  ] as const) {
    await voter.vote(await me.raise(watcher, { ask }), 'allow', { grant: true });
    await watcher.report();
  }
  await me.raise(watcher, { ask: 'ls' });
  const { promptId } = await phone.prompt({ say: 'later' });

  await api.revokeDevice({ name: 'owner', deviceId });
  expect((await api.listGrants()).grants).toMatchObject([{ title: 'npm test' }]);
  expect((await api.sessionStatus({ sessionId })).clients).toMatchObject([{ publicClientId: me.publicClientId }]);
  expect((await watcher.next('turn_error')).data).toMatchObject({ promptId, code: 'unauthorized' });
});
