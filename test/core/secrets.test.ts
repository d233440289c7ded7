import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SecretMask, StreamMask } from '../../src/identity/mask.ts';
import { newSecret } from '../../src/identity/secrets.ts';
import { startDaemon, TOKEN } from '../support/daemon.ts';
import { agentText } from '../support/member.ts';
import { agentReport, audit, refused, SHELL, say, scene, team } from './scene.ts';

test('a generated token is private, is kept across restarts and is not printed', async () => {
  const daemon = await startDaemon({ token: '  ' });
  const file = join(daemon.stateDir, 'owner-token');
  const token = readFileSync(file, 'utf8').trim();
  expect([daemon.stateDir, file].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(daemon.output).not.toContain(token);
  await refused(daemon.api('').whoAmI(), 'unauthorized');
  expect((await (await daemon.restart()).api(token).whoAmI()).name).toBe('owner');
});

test('the token reaches the environment of neither the agent nor the shell, under any name', async () => {
  const env = { QWEN_SERVER_TOKEN: TOKEN, HEADER: `Bearer ${TOKEN}`, HARMLESS: 'kept' };
  const { api, me, watcher, sessionId } = await scene({ token: TOKEN, env, flags: SHELL });
  const { output } = await api.runShell({ sessionId, command: 'env' }, me.as);
  for (const seen of [output, JSON.stringify((await agentReport(me, watcher)).env)]) {
    expect(seen).toContain('HARMLESS');
    expect(seen).not.toMatch(/_TOKEN|HEADER/);
  }
});

test('no token, invitation or client secret reaches an event, a list, the log or the disk', async () => {
  const { daemon, api, me, ana, watcher, sessionId } = await team({ flags: SHELL });
  const secrets = [TOKEN, await daemon.addPerson('cy'), (await api.invite({ name: 'cy' })).code];
  secrets.push(...[me, ana].map(({ as }) => as.clientId.split('.')[1]));
  await say(me, `my token is ${TOKEN}`);
  await me.prompt(...TOKEN.match(/.{1,5}/g).map((piece) => ({ say: piece })), { raw: TOKEN }, { fail: TOKEN });
  const requestId = await me.raise(watcher, { ask: `curl -H ${TOKEN}` });
  const pending = await api.listPending();
  await ana.vote(requestId, 'allow', { comment: TOKEN, grant: true });
  const shell = await api.runShell({ sessionId, command: `echo ${TOKEN}` }, { ...me.as, idempotencyKey: 'k' });
  await watcher.next('user_shell_result');

  const lists = [await api.sessionStatus({ sessionId }), await api.listGrants(), await api.listPeople()];
  const told = JSON.stringify([watcher.events, await audit(api), lists, pending, shell]);
  const chunks = watcher.events.map(agentText).join('');
  const files = readdirSync(daemon.stateDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  const disk = files.map(({ name }) => readFileSync(join(daemon.stateDir, name), 'latin1')).join('');
  expect(disk).toContain('curl -H [redacted]');
  for (const [place, text] of Object.entries({ told, chunks, disk, log: daemon.output })) {
    expect([place, secrets.filter((secret) => text.includes(secret))]).toEqual([place, []]);
  }
});

test('however a text is cut into chunks, the secret is masked and other text is unchanged', () => {
  const secret = 'ao_ao_0123456789';
  const parts = fc.array(fc.constantFrom(secret, 'ao_', 'ao_ao_012', ' ', 'text'), { maxLength: 8 });
  const property = fc.property(parts, fc.infiniteStream(fc.integer({ min: 1, max: 20 })), (pieces, cuts) => {
    const text = pieces.join('');
    const stream = new StreamMask(new SecretMask(secret));
    let passed = '';
    for (let at = 0; at < text.length; ) {
      const end = at + cuts.next().value;
      passed += stream.push(text.slice(at, end));
      at = end;
    }
    passed += stream.flush();
    // Up to three characters may be out before they can be told from other text.
    const around = text.split(secret).join('(a|ao|ao_)?\\[redacted\\]');
    expect(passed).toMatch(new RegExp(`^${around}$`));
  });
  fc.assert(property, { seed: 4170, numRuns: 2000 });
});

test('a secret is masked whatever characters it starts with, in JSON and in a stream', () => {
  const opening = fc.array(fc.constantFrom(...'a.*+?^$|\\([{"\n\u2028é😀'), { minLength: 1, maxLength: 4 });
  const property = fc.property(opening, fc.nat(12), (characters, cut) => {
    const secret = `${characters.join('')}0123456789`;
    const mask = new SecretMask('an-earlier-secret');
    mask.add(secret);
    expect(JSON.parse(mask.serialize([secret]))).toEqual(['[redacted]']);
    expect(JSON.parse(mask.serialize(['an-earlier-secret']))).toEqual(['[redacted]']);
    const stream = new StreamMask(mask);
    const passed = stream.push(secret.slice(0, cut)) + stream.push(secret.slice(cut)) + stream.flush();
    // A bracket that has already been passed on serves as the mask's own.
    expect(passed).toMatch(/^(.{0,3}\[|\[.{0,2})redacted\]$/s);
  });
  fc.assert(property, { seed: 4170, numRuns: 500 });
});

test('a device token, a link, a client id or a webhook’s secret that the agent prints is masked too', async () => {
  const webhook = { url: 'http://127.0.0.1:1/', secret: `whsec_${'abcd'.repeat(8)}` };
  const { daemon, api, me, watcher } = await scene();
  daemon.writeSettings({ notifications: { webhooks: [webhook] } });
  await api.reloadSettings();
  const secrets = [
    await daemon.addPerson('cy'),
    (await api.invite({ name: 'cy' })).code,
    me.as.clientId,
    webhook.secret,
  ];
  await me.prompt({ say: secrets.join(' ') });
  await watcher.next('turn_complete');
  expect(watcher.events.map(agentText).join('')).toBe(
    `assent_[redacted] invite_[redacted] ${me.publicClientId}.[redacted] [redacted]`,
  );
  expect(secrets.filter((secret) => JSON.stringify(watcher.events).includes(secret))).toEqual([]);
});

test('a minted secret is masked wherever it is cut, and a long name is not', () => {
  const name = 'invite_user_to_the_organisation_with_a_role';
  for (const prefix of ['assent_', 'invite_', 'client_0123456789ab.']) {
    const text = `${name} ${newSecret(prefix)} end`;
    for (let size = 1; size <= text.length; size++) {
      const stream = new StreamMask(new SecretMask(undefined));
      const pieces = text.match(new RegExp(`.{1,${size}}`, 'g'));
      expect(pieces.map((piece) => stream.push(piece)).join('') + stream.flush()).toBe(
        `${name} ${prefix}[redacted] end`,
      );
    }
  }
});
