import fc from 'fast-check';
import { expect, test } from 'vitest';
import { excerptOf, MAX_EXCERPT_LENGTH } from '../../src/notify/excerpt.ts';
import { notificationsSection } from '../../src/notify/settings.ts';
import { isPushService } from '../../src/protocol/push.ts';
import { describeProblems } from '../../src/protocol/settings.ts';
import { revealed } from '../../src/protocol/visible.ts';

test.each([
  ['https://fcm.googleapis.com/fcm/send/a', true],
  ['https://updates.push.services.mozilla.com/wpush/v2/a', true],
  ['https://web.push.apple.com/a', true],
  ['https://wns2-par02p.notify.windows.com/w/?token=a', true],
  ['https://push.example.com:8443/a', true],
  ['https://push.example.com/a', false],
  ['http://fcm.googleapis.com/a', false],
  ['https://fcm.googleapis.com:8443/a', false],
  ['https://fcm.googleapis.com.example.com/a', false],
  ['https://fcm.googleapis.com@example.com/a', false],
  ['https://user:password@fcm.googleapis.com/a', false],
  ['https://example.com\\@fcm.googleapis.com/a', false],
  ['https://storage.googleapis.com/a', false],
  ['https://notpush.apple.com/a', false],
  ['blob:https://push.example.com:8443/a', false],
  ['https://localhost/a', false],
  ['no URL', false],
])('%s is a push service: %s', (endpoint, expected) => {
  expect(isPushService(endpoint, ['https://push.example.com:8443'])).toBe(expected);
});

test('an excerpt is short, hides nothing, keeps the end, and is whole unless it says otherwise', () => {
  const piece = fc.oneof(fc.string({ unit: 'binary', maxLength: 3 }), fc.constantFrom(' ', '\n', '\u202e', '😀'));
  const run = fc.tuple(piece, fc.constantFrom(1, 7, 100, 20_000)).map(([text, times]) => text.repeat(times));
  const property = fc.property(fc.array(run, { maxLength: 4 }), (runs) => {
    const original = `${runs.join('')}; rm x`;
    const { text, clipped } = excerptOf(original);
    expect(text.length).toBeLessThanOrEqual(MAX_EXCERPT_LENGTH);
    expect(text).not.toMatch(/[\p{Cc}\p{Cf}\p{Surrogate}]| {41}/u);
    expect(text).toMatch(/; rm x$/);
    if (clipped) expect(text).toContain('[clipped]');
    else expect(text).toBe(revealed(original));
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test.each([
  [{ webhooks: [{ url: 'hooks.example.com/s3cret', format: 'ntfy' }] }, 'webhooks[0].url: must be an http'],
  [{ webhooks: [{ url: 'https://example.com/s3cret' }] }, 'webhooks[0].secret: the json format needs one'],
  [{ webhooks: [{ url: 'https://example.com/', secret: 'whsec_s3cret' }] }, 'webhooks[0].secret: must be whsec_'],
  [{ webhooks: [{ url: 'https://s3cret.example.com', format: 'ntfy' }] }, 'must end in the topic'],
  [{ webhooks: [{ url: 'https://example.com/a', format: 'ntfy', token: 's3cret\r\n' }] }, 'webhooks[0].token'],
  [{ webhooks: Array(2).fill({ url: 'https://example.com/s3cret', format: 'slack' }) }, 'a URL appears twice'],
  [{ webhook: [] }, 'valid keys are webhooks'],
  [{ pushOrigins: ['https://push.example.com/path'] }, 'pushOrigins[0]: must be an origin'],
  [{ pushContact: 'ops@example.com' }, 'pushContact: must be a mailto:'],
])('bad settings are refused by key, without their value: %j', (settings, expected) => {
  const { error } = notificationsSection.safeParse(settings);
  const problems = error ? describeProblems(error) : '';
  expect(problems).toContain(expected);
  expect(problems).not.toContain('s3cret');
});

test('a listed origin is compared as browsers write it', () => {
  const { pushOrigins } = notificationsSection.parse({ pushOrigins: ['https://Push.example.com:443/'] });
  expect(isPushService('https://push.example.com/a', pushOrigins)).toBe(true);
});
