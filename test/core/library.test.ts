import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { PERMISSION_POLICIES, serve } from '../../src/index.ts';
import { scratchHome } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { agentReport, embedded, isRunning, libraryOptions, refused } from './scene.ts';

test('serve() takes the policy as options, reports the audit trail, and survives a callback that throws', async () => {
  const types = [];
  const { daemon, api } = await embedded({
    permissionPolicy: 'consensus',
    permissionConsensusQuorum: 1,
    permissionResponseTimeoutMs: 0,
    permissionAudit({ type }) {
      types.push(type);
      throw new Error('the embedder has a bug');
    },
  });
  expect(await api.capabilities()).toMatchObject({
    version: manifest.version,
    features: expect.arrayContaining(['permission_mediation']),
    policy: { permission: 'consensus', modes: PERMISSION_POLICIES },
  });
  const me = await Member.attach(api);
  await me.join();
  const watcher = await me.watch();
  const { pid } = await agentReport(me, watcher);
  const requestId = await me.raise(watcher);
  expect((await api.listPending()).pending).toMatchObject([{ quorum: 1, deadline: null }]);
  await me.vote(requestId, 'allow');
  expect(types).toEqual(['policy', 'request', 'vote', 'decision']);
  await daemon.close();
  expect(isRunning(pid)).toBe(false);
});

test('a held state folder or port stops the start, and a failed start holds nothing', async () => {
  const [first, second] = [libraryOptions(scratchHome()), libraryOptions(scratchHome())];
  const { daemon } = await embedded(first);
  await refused(serve(first), 'state_locked');
  await expect(serve({ ...second, port: daemon.port })).rejects.toThrow('--port');
  await embedded(second);
  await daemon.close();
  await embedded(first);
});

test.each([
  [{ auth: false, token: undefined, hostname: '0.0.0.0' }, '--no-auth'],
  [{ auth: false, token: undefined, publicUrl: 'https://assent.example' }, '--no-auth'],
  [{ auth: false, token: undefined, allowOrigin: ['*'] }, '--no-auth'],
  [{ auth: false }, '--token'],
  [{ token: 'pässword' }, 'ASCII'],
  [{ port: 70_000 }, '--port'],
  [{ publicUrl: 'assent.example' }, '--public-url'],
  [{ tlsCert: 'cert.pem' }, '--tls-key'],
  [{ policy: { permissionStrategy: 'consensus' } }, 'no option "policy"'],
  [{ permisionPolicy: 'consensus' }, 'permissionPolicy'],
  [{ permissionPolicy: 'anyone' }, 'permissionStrategy'],
])('the options %j are refused', async (options, message) => {
  await expect(serve({ ...libraryOptions(), ...options })).rejects.toThrow(message);
});

test.each([
  [{ hostname: '0.0.0.0' }, ['no TLS']],
  [{ publicUrl: 'https://assent.example', token: 'secret' }, ['guessed']],
  [{ token: 'secret' }, []],
])('the options %j warn of %j', async (options, expected) => {
  const warnings = [];
  await embedded({ ...options, log: (level, message) => level === 'warn' && warnings.push(message) });
  expect(warnings).toEqual(expected.map((text) => expect.stringContaining(text)));
});
