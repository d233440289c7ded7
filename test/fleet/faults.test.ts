import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AUDIT_STREAM } from '../../src/fleet/subjects.ts';
import { createClient } from '../../src/sdk/index.ts';
import { agentText, Member, Watcher } from '../support/member.ts';
import { HUB_TOKEN, PATIENTLY, TestHub, TWO_PEOPLE, useFleet, wholeTrail } from './fleet.ts';
import { startProxy } from './proxy.ts';

const fleet = useFleet({ fresh: true });
const ALLOW = { outcome: 'selected', optionId: 'allow' } as const;
const LONG = 120_000;

test('killing a hub and then a NATS server in mid-stream loses and repeats no event and no audit entry', {
  timeout: LONG,
}, async () => {
  const { east, west, alpha } = await fleet.startAll({ policy: { rules: [{ command: 'ls', then: 'allow' }] } });
  // What a load balancer does: once a hub is gone, calls go to the other.
  let hub = east;
  const api = createClient({ url: '', token: HUB_TOKEN, fetch: (path, init) => fetch(hub.url + path, init) });
  const member = await Member.attach(api, { node: 'alpha' });
  const watcher = await member.watch(0);
  const round = [
    { stream: 100, perSecond: 1000 },
    { ask: 'ls', times: 3 },
  ];
  await member.prompt(...Array(120).fill(round).flat());
  const progress = (count: number) => expect.poll(() => watcher.events.length, PATIENTLY).toBeGreaterThan(count);

  await progress(1000);
  hub = west;
  await east.stop('SIGKILL');
  await progress(watcher.events.length + 1000);
  await fleet.cluster().kill(await fleet.cluster().leaderOf(AUDIT_STREAM));
  expect(watcher.events.some(({ type }) => type === 'turn_complete')).toBe(false);
  await expect.poll(() => watcher.events.some(({ type }) => type === 'turn_complete'), PATIENTLY).toBe(true);

  const stored = watcher.events.filter(({ id }) => id !== undefined);
  expect(stored.map(({ id }) => id)).toEqual(stored.map((_, index) => index + 1));
  expect(stored.map(agentText).filter((text) => text && !text.startsWith('{'))).toHaveLength(12_000);
  const own = await wholeTrail(alpha.api());
  expect(own.filter(({ type }) => type === 'decision')).toHaveLength(360);
  await expect.poll(() => wholeTrail(west.api(), { node: 'alpha' }), PATIENTLY).toEqual(own);
  expect(await wholeTrail(west.api(), { node: 'alpha', order: 'desc', limit: 70 })).toEqual(own.toReversed());
  const merged = await wholeTrail(west.api(), { order: 'desc', limit: 70 });
  expect(merged.filter(({ node }) => node === 'alpha').map(({ nodeSeq }) => nodeSeq)).toEqual(
    own.map(({ seq }) => seq).reverse(),
  );
});

test('streams through a hub go on, unbroken, when the server that carries them dies', { timeout: LONG }, async () => {
  const cluster = fleet.cluster();
  const proxies = await Promise.all(cluster.ports.map(startProxy));
  const viaProxies = cluster.urlFor(
    'hub',
    proxies.map(({ port }) => port),
  );
  const hub = await new TestHub(viaProxies).listening();
  await fleet.startNode('alpha');
  await hub.sees('alpha');
  const member = await Member.attach(hub.api());
  let connections = 0;
  const counting = (...args: Parameters<typeof fetch>) => {
    connections++;
    return fetch(...args);
  };
  const api = createClient({ url: hub.url, token: HUB_TOKEN, fetch: counting });
  const watcher = await Watcher.open((options) => api.followSession({ sessionId: member.sessionId }, options));
  const inbox = await Watcher.open((options) => api.followPending({}, options));
  await member.prompt({ stream: 3000, perSecond: 1000 }, { ask: 'git push' });
  await watcher.next('session_update');

  await cluster.kill(proxies.findIndex(({ delivered }) => delivered.includes('.beat')));
  await expect.poll(() => inbox.events.map(({ type }) => type), PATIENTLY).toContain('permission_request');
  await watcher.next('permission_request');
  expect(watcher.events.flatMap((event) => agentText(event) ?? []).map(parseFloat)).toEqual([...Array(3000).keys()]);
  expect(hub.output).toContain('Lost the connection to NATS');
  expect(connections).toBe(2);
});

test('with NATS down a node serves its own clients, a hub answers 503, and both catch up', {
  timeout: LONG,
}, async () => {
  const { hub, node } = await fleet.startPair();
  await fleet.cluster().killAll();

  await expect
    .poll(() =>
      hub
        .api()
        .listPending()
        .catch((error) => error),
    )
    .toMatchObject({ status: 503, code: 'fleet_unavailable' });
  const member = await Member.attach(node.api());
  const watcher = await member.watch();
  await member.vote(await member.raise(watcher), 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  const requestId = await member.raise(watcher);

  await fleet.cluster().startAll();
  await expect.poll(async () => (await hub.api().listPending()).pending, PATIENTLY).toMatchObject([{ requestId }]);
  await expect.poll(() => wholeTrail(hub.api(), { node: 'alpha' }), PATIENTLY).toEqual(await wholeTrail(node.api()));
});

test('when the leading hub is killed, another publishes the audit entries of both', { timeout: LONG }, async () => {
  const leader = await fleet.startHub();
  await leader.addPerson('ana');
  const other = await fleet.startHub();
  const audited = async () => (await wholeTrail(other.api())).map(({ name }) => name);
  await expect.poll(audited).toEqual(['ana']);
  await other.addPerson('bo');
  await expect.poll(audited).toEqual(['ana', 'bo']);
  await leader.stop('SIGKILL');
  await other.addPerson('cy');
  await expect.poll(audited, PATIENTLY).toEqual(['ana', 'bo', 'cy']);
  expect(await other.cli('audit', 'verify')).toMatchObject({ code: 0 });
});

test('a dead node’s requests leave the inbox, and its audit trail outlives it', { timeout: LONG }, async () => {
  const { east, west, beta } = await fleet.startAll({ policy: TWO_PEOPLE });
  await east.addPerson('ana');
  const member = await Member.attach(east.api(), { node: 'beta' });
  const inbox = await Watcher.open((options) => west.api().followPending({}, options));
  await inbox.next('pending_snapshot');
  await member.prompt({ ask: 'git push' });
  const { requestId } = (await inbox.next('permission_request')).data;
  const own = await wholeTrail(beta.api());
  await expect.poll(() => wholeTrail(west.api(), { node: 'beta' })).toEqual(own);

  await beta.stop('SIGKILL');
  expect((await inbox.next('pending_snapshot')).data.pending).toEqual([]);
  await west.sees('alpha', 'gamma');
  await expect(west.api().vote({ requestId, outcome: ALLOW })).rejects.toMatchObject({ code: 'node_unavailable' });
  const verified = await west.cli('audit', 'verify', '--node', 'beta', '--json');
  expect(JSON.parse(verified.stdout)).toEqual({ status: 'intact', head: { seq: own.length, hash: own.at(-1)?.hash } });
  expect(await west.cli('audit', 'verify')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/alpha[\s\S]*beta[\s\S]*gamma/),
  });

  await beta.restart();
  await west.sees('alpha', 'beta', 'gamma');
  expect((await west.api().listPending()).pending).toEqual([]);
  expect((await west.api().sessionHistory({ sessionId: member.sessionId })).events.at(-1)?.type).toBe('turn_error');
});

test('a call whose answer is lost is repeated, and runs once', { timeout: LONG }, async () => {
  const cluster = fleet.cluster();
  const proxy = await startProxy(cluster.ports[0] as number);
  const hub = await fleet.startHub();
  const viaProxy = cluster.urlFor('alpha', [proxy.port]);
  const node = await fleet.startNode('alpha', { flags: ['--enable-session-shell'], env: { ASSENT_NATS: viaProxy } });
  await hub.sees('alpha');
  const member = await Member.attach(hub.api());

  proxy.cutAt('"exitCode"');
  const result = await hub
    .api()
    .runShell({ sessionId: member.sessionId, command: 'echo ran >> log; echo done' }, member.as);
  expect(proxy.cuts).toBe(1);
  expect(result.output).toBe('done\n');
  expect(readFileSync(join(node.workspace, 'log'), 'utf8')).toBe('ran\n');
});

test('a wrong address, a wrong credential or a taken name stops the start and says why', {
  timeout: LONG,
}, async () => {
  const cluster = fleet.cluster();
  const refusal = (name: string, nats: string) => fleet.startNode(name, { env: { ASSENT_NATS: nats } }).catch(String);
  const { port, close } = await startProxy(0);
  close();
  expect(await refusal('alpha', 'localhost')).toMatch(/--nats takes nats:\/\//);
  expect(await refusal('alpha', `nats://127.0.0.1:${port}`)).toMatch(
    /Cannot join NATS at 127.0.0.1:\d+ .* Check the address/,
  );
  const mute = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void mute.close());
  await once(mute, 'listening');
  const neverGreeted = refusal('alpha', `nats://127.0.0.1:${(mute.address() as AddressInfo).port}`);
  const wrongPassword = await refusal('alpha', cluster.urlFor('alpha').replaceAll('secret-of', 'guessed'));
  expect(wrongPassword).toMatch(/Check the user and password/);
  expect(wrongPassword).not.toContain('guessed');
  expect(await refusal('alpha', cluster.urlFor('beta'))).toMatch(/may not act as the node "alpha"/);
  expect(await refusal('a.b', cluster.urlFor('alpha'))).toMatch(/cannot name a node/);
  await expect(new TestHub(cluster.urlFor('alpha')).listening()).rejects.toThrow(/needs the NATS user `hub`/);
  await expect(fleet.startHub({ settings: { policy: TWO_PEOPLE } })).rejects.toThrow(/a hub decides nothing/);

  expect(await neverGreeted).toMatch(/Check the address/);
  expect(await refusal('alpha', `nats://127.0.0.1:${cluster.ports[0]}`)).toMatch(/Check the user and password/);

  const hub = await fleet.startHub();
  const first = await fleet.startNode('alpha');
  expect(await refusal('alpha', cluster.urlFor('alpha'))).toMatch(/"alpha" is already running/);
  await expect.poll(() => wholeTrail(hub.api(), { node: 'alpha' })).not.toEqual([]);
  await first.stop();
  expect(await refusal('alpha', cluster.urlFor('alpha'))).toMatch(
    /holds the audit trail of another node named "alpha"/,
  );
});
