import { expect, test } from 'vitest';
import { qrCode } from '../../src/cli/display/qr.ts';
import { MAX_DEVICES_PER_PERSON } from '../../src/protocol/limits.ts';
import { runCli, scratchHome, startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

const json = async (daemon: TestDaemon, ...args: string[]) =>
  JSON.parse((await daemon.cli([...args, '--json'])).stdout);
const failure = (text: string) => ({ stdout: '', stderr: expect.stringContaining(text) });

test('a link pairs one terminal, which then needs no flags until its device is revoked', async () => {
  const daemon = await startDaemon();
  const { stdout } = await daemon.cli(['invite', 'ana', '--role', 'approver']);
  const link = /^http.*#pair=.*$/m.exec(stdout)?.[0] ?? '';
  expect(stdout).not.toContain(qrCode(link));

  const laptop = scratchHome();
  expect((await runCli(laptop, ['login', link, '--device', 'laptop'])).stdout).toContain('as ana (approver)');
  expect((await runCli(laptop, ['audit'])).stdout).toMatch(/ana +paired +laptop/);
  expect(await runCli(scratchHome(), ['login', link])).toMatchObject(failure('invitation_used'));

  const phone = scratchHome();
  await runCli(phone, ['login', (await json(daemon, 'invite', 'ana')).link]);
  const device = /ana +approver +(dev_\w+) .* laptop/.exec((await daemon.cli(['people'])).stdout)?.[1] ?? '';
  expect((await daemon.cli(['revoke', 'ana', '--device', device])).code).toBe(0);
  expect(await runCli(laptop, ['audit'])).toMatchObject(failure('unauthorized'));
  expect((await runCli(phone, ['audit'])).code).toBe(0);

  expect((await daemon.cli(['revoke', 'ana'])).code).toBe(0);
  expect(await runCli(phone, ['audit'])).toMatchObject(failure('unauthorized'));
});

test('a link that a phone can follow comes with its QR code', async () => {
  const daemon = await startDaemon({ flags: ['--public-url', 'https://assent.example'] });
  const { stdout } = await daemon.cli(['invite', 'owner']);
  expect(stdout).toContain(qrCode(/^https.*#pair=.*$/m.exec(stdout)?.[0] ?? ''));
});

test('the owner can add a device, by a link that expires when asked', async () => {
  const daemon = await startDaemon();
  const invitation = await json(daemon, 'invite', 'owner', '--expires', '3d');
  expect(Math.round((Date.parse(invitation.expiresAt) - Date.now()) / 3_600_000)).toBe(72);
  const login = await runCli(scratchHome(), ['login', invitation.link, '--json']);
  expect(JSON.parse(login.stdout)).toEqual({
    url: daemon.url,
    name: 'owner',
    role: 'owner',
    deviceId: expect.any(String),
  });

  const brief = await json(daemon, 'invite', 'owner', '--expires', '0.001s');
  expect(await runCli(scratchHome(), ['login', brief.link])).toMatchObject(failure('invitation_expired'));
});

test('an unused link can be withdrawn by itself, the owner’s too', async () => {
  const daemon = await startDaemon();
  const [leaked, kept] = [await json(daemon, 'invite', 'owner'), await json(daemon, 'invite', 'owner')];
  expect((await daemon.cli(['people'])).stdout).toContain(leaked.linkId);
  expect((await daemon.cli(['revoke', 'owner', '--device', leaked.linkId])).code).toBe(0);
  expect((await daemon.cli(['audit'])).stdout).toMatch(new RegExp(`revoked +${leaked.linkId} of owner`));

  const restarted = await daemon.restart();
  await expect(restarted.api(leaked.code).pair({})).rejects.toMatchObject({ code: 'unauthorized' });
  expect(await restarted.api(kept.code).pair({})).toMatchObject({ name: 'owner' });
});

test('a link past the limit is refused, and the earlier ones still work', async () => {
  const daemon = await startDaemon();
  const invite = () => daemon.api().invite({ name: 'owner' });
  const first = await invite();
  await Promise.all(Array.from({ length: MAX_DEVICES_PER_PERSON - 1 }, invite));
  await expect(invite()).rejects.toMatchObject({ code: 'limit_exceeded' });
  await daemon.api(first.code).pair({});
  await invite();
});

test('a look-alike of someone’s name among the approvers stops the start', async () => {
  const daemon = await startDaemon();
  await daemon.addPerson('ana');
  await expect(daemon.restart('SIGTERM', { settings: { policy: { approvers: ['Ana'] } } })).rejects.toThrow(
    /policy.approvers names Ana. Did you mean ana/,
  );
});

test('a bot’s token is all that goes to stdout', async () => {
  const daemon = await startDaemon();
  const { stdout } = await daemon.cli(['invite', 'ci', '--role', 'requester', '--bot']);
  expect(await daemon.api(stdout.trim()).whoAmI()).toMatchObject({ name: 'ci', role: 'requester' });
});

test('bad input gets a clear error and changes nothing', async () => {
  const daemon = await startDaemon();
  await daemon.addPerson('ana');
  const before = await json(daemon, 'people');
  for (const [args, text] of [
    [['invite', 'ana', '--role', 'viewer'], 'is taken'],
    [['invite', 'ANA', '--role', 'viewer'], 'mistaken for'],
    [['invite', 'bo'], 'give a role'],
    [['invite', 'bo', '--role', 'owner'], 'viewer, requester, approver'],
    [['invite', 'bo', '--role', 'viewer', '--expires', '31d'], 'at most'],
    [['invite', 'bo', '--role', 'viewer', '--expires', '5'], 'such as 30m'],
    [['invite', 'bo', '--bot'], 'needs a --role'],
    [['login', daemon.url], 'not an invitation link'],
    [['revoke', 'bo'], 'person_not_found'],
    [['revoke', 'ana', '--device', 'dev_0'], 'device_not_found'],
    [['revoke', 'ana', '--device', ''], '--device takes'],
    [['revoke', 'ana', '--device', '..'], '--device takes'],
  ] as [string[], string][]) {
    expect(await daemon.cli(args)).toMatchObject(failure(text));
  }
  expect(await json(daemon, 'people')).toEqual(before);
});

test('a grant is listed, and once it is revoked people are asked again', async () => {
  const daemon = await startDaemon();
  const member = await Member.attach(daemon.api());
  const watcher = await member.watch();
  await member.vote(await member.raise(watcher), 'allow', { grant: true });
  await watcher.report();
  const grantId = /^(grant_\w+) .* owner +git push$/m.exec((await daemon.cli(['grants'])).stdout)?.[1] ?? '';
  expect((await json(daemon, 'grants', '--session', member.sessionId)).grants).toMatchObject([{ grantId }]);
  expect(await json(daemon, 'grants', '--session', 'other')).toEqual({ grants: [] });

  expect((await daemon.cli(['grants', 'revoke', grantId])).code).toBe(0);
  expect(await daemon.cli(['grants', 'revoke', grantId])).toMatchObject(failure('grant_not_found'));
  await member.raise(watcher);
});
