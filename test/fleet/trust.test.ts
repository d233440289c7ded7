import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { jetstreamManager } from '@nats-io/jetstream';
import { headers, type NatsConnection, PermissionViolationError } from '@nats-io/transport-node';
import { expect, onTestFinished, test } from 'vitest';
import { newSigningKey, Signer } from '../../src/fleet/statement.ts';
import { DIRECTORY_STREAM, from, inboxOf, lastAuditOf, to } from '../../src/fleet/subjects.ts';
import { digest } from '../../src/identity/secrets.ts';
import { Member } from '../support/member.ts';
import { HUB_TOKEN, useFleet, wholeTrail } from './fleet.ts';
import { startProxy } from './proxy.ts';

const fleet = useFleet();
const LEDGER = '$KV.assent_people.ledger';

async function connectAs(user: string): Promise<NatsConnection> {
  const connection = await fleet.cluster().connectAs(user, user === 'hub' ? {} : { inboxPrefix: inboxOf(user) });
  onTestFinished(() => connection.close());
  return connection;
}

test('a node’s user can neither change people, nor read or speak for another node', async () => {
  await fleet.startHub();
  const beta = await connectAs('beta');
  const forbidden = [
    LEDGER,
    '$JS.API.STREAM.MSG.GET.KV_assent_people',
    '$JS.API.STREAM.DELETE.ASSENT_AUDIT',
    '$JS.API.CONSUMER.CREATE.ASSENT_DIRECTORY',
    lastAuditOf('alpha'),
    from('alpha', 'audit'),
    from('alpha', 'beat'),
    from('alpha', 'reply', 'any'),
    from('hub', 'audit'),
    to('alpha', 'any', 'any'),
    to('beta', 'any', 'any'),
  ];
  for (const subject of forbidden) {
    const error = await beta.request(subject, '{}').catch((refusal) => refusal);
    expect([subject, error.cause ?? error]).toEqual([subject, expect.any(PermissionViolationError)]);
  }
  for (const subject of ['>', to('alpha', '>'), from('alpha', '>'), `${inboxOf('alpha')}.>`, '_INBOX.>', '$KV.>']) {
    expect([subject, await beta.subscribe(subject).closed]).toEqual([subject, expect.any(PermissionViolationError)]);
  }
});

test('what a node may publish cannot be turned on the people or on another node’s sessions', async () => {
  const { hub } = await fleet.startPair();
  const member = await Member.attach(hub.api());
  const requestId = await member.raise(await member.watch());
  await expect.poll(async () => (await hub.api().listPending()).pending.length).toBe(1);
  const manager = await jetstreamManager(await connectAs('hub'));
  const ledgerBefore = await manager.streams.getMessage('KV_assent_people', { last_by_subj: LEDGER });
  const listing = await manager.streams.getMessage(DIRECTORY_STREAM, {
    last_by_subj: from('alpha', 'session', member.sessionId),
  });

  const beta = await connectAs('beta');
  const rollUp = headers();
  rollUp.set('Nats-Rollup', 'all');
  beta.publish(from('beta', 'audit'), 'nonsense', { reply: LEDGER });
  beta.publish(lastAuditOf('beta'), '', { reply: LEDGER });
  beta.publish(from('beta', 'node'), '{}', { headers: rollUp });
  beta.publish(from('beta', 'beat'), 'nonsense');
  await beta.request(from('beta', 'session', member.sessionId), listing?.data);

  const ledger = await manager.streams.getMessage('KV_assent_people', { last_by_subj: LEDGER });
  expect(ledger?.seq).toBe(ledgerBefore?.seq);
  const newcomer = await fleet.startHub();
  await newcomer.sees('alpha');
  for (const api of [hub.api(), newcomer.api()]) {
    expect((await api.listSessions()).sessions).toMatchObject([{ node: 'alpha' }]);
    expect((await api.listPending()).pending).toMatchObject([{ requestId }]);
    expect((await wholeTrail(api)).every(({ node }) => node === 'alpha')).toBe(true);
  }
});

test('a node is sent no credential nor the hash of one, and gives its NATS password to nobody', async () => {
  const proxy = await startProxy(fleet.cluster().ports[0] as number);
  const hub = await fleet.startHub();
  const viaProxy = fleet.cluster().urlFor('alpha', [proxy.port]);
  const node = await fleet.startNode('alpha', { flags: ['--nats', viaProxy], env: { MY_URL: viaProxy } });
  await hub.sees('alpha');
  const token = await hub.addPerson('ana');
  const ana = await Member.attach(hub.api(token));
  const watcher = await ana.watch();
  await ana.vote(await ana.raise(watcher), 'allow');
  await watcher.report();
  await ana.prompt({ report: true });

  const { env } = await watcher.report();
  const processList = execFileSync('ps', ['-ww', '-o', 'args=', '-p', `${node.child.pid}`]);
  const stored = [env, watcher.events, await wholeTrail(node.api())];
  expect(JSON.stringify(stored) + node.output + hub.output + processList).not.toContain('secret-of-');
  expect(proxy.delivered).toContain('"name":"vote"');
  for (const secret of [token, HUB_TOKEN])
    for (const form of [secret, digest(secret)]) expect(proxy.delivered).not.toContain(form);
});

test('a node acts only on a fresh statement that the fleet signed for that very call to it', async () => {
  const { hub } = await fleet.startPair();
  await hub.api().capabilities();
  const connection = await connectAs('hub');
  const manager = await jetstreamManager(connection);
  const ledger = await manager.streams.getMessage('KV_assent_people', { last_by_subj: LEDGER });
  const signingKey = ledger?.json<{ signingKey: string }>().signingKey ?? '';
  const beats = connection.subscribe(from('alpha', 'beat'), { max: 1 })[Symbol.asyncIterator]();
  const { instance } = (await beats.next()).value.json();
  const replies = connection.subscribe(from('alpha', 'reply', 'test'))[Symbol.asyncIterator]();

  async function answerTo({ key = signingKey, ageMs = 0, envelopeId = undefined as string | undefined, ...changes }) {
    const order = {
      kind: 'operation',
      name: 'whoAmI',
      caller: { deviceId: 'hub-token', address: '' },
      input: {},
    } as never;
    const statement = { id: randomUUID(), node: 'alpha', instance, order, ...changes };
    const { id, label, body } = new Signer(key).sign(statement, Date.now() - ageMs);
    connection.publish(to('alpha', instance, 'test'), `${envelopeId ?? id} ${label} 0 ${body.length}\n${body}`);
    return (await replies.next()).value.string();
  }
  expect(await answerTo({})).toMatch(/"name":"owner".*"loopback":false/);
  expect(await answerTo({ key: newSigningKey() })).toContain('its signature is not the fleet’s');
  expect(await answerTo({ node: 'beta' })).toContain('made out for another call');
  expect(await answerTo({ instance: randomUUID() })).toContain('made out for another call');
  expect(await answerTo({ envelopeId: randomUUID() })).toContain('made out for another call');
  expect(await answerTo({ ageMs: 60_000 })).toContain('it has expired');
});
