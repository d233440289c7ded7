// Each limit is tried at its edge and just past it, on a daemon whose heap is capped. The test's timeout caps the time.

import { request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RateLimit } from '../../src/identity/rate-limit.ts';
import { MAX_COMMANDS, MAX_LINE_LENGTH } from '../../src/permissions/rules/command-line.ts';
import * as limits from '../../src/protocol/limits.ts';
import { Database } from '../../src/store/database.ts';
import { type DaemonOptions, startDaemon, TOKEN } from '../support/daemon.ts';
import { Member, scriptOf } from '../support/member.ts';
import {
  CAPPED_HEAP,
  FULL,
  LONG,
  misbehave,
  rawStream,
  startSession,
  times,
  UNRULY_AGENT,
  wholeAudit,
} from './support.ts';

const start = (options: DaemonOptions = {}) => startSession({ env: CAPPED_HEAP, ...options });
const SHELL = { flags: ['--enable-session-shell'] };

/** The refusal must have this code, and say what the limit is. */
const refuses = (attempt: Promise<unknown>, code: string, limit: number | string) =>
  expect(attempt).rejects.toMatchObject({ code, message: expect.stringContaining(`${limit}`) });

async function inWaves(count: number, act: (index: number) => Promise<unknown>): Promise<void> {
  for (let done = 0; done < count; done += 50) await times(Math.min(50, count - done), (index) => act(done + index));
}

function limit(name: keyof typeof limits, check: (value: number) => Promise<void> | void, runs = true): void {
  test.runIf(runs)(name, FULL ? LONG : {}, () => check({ ...limits }[name]));
}

limit('MAX_BODY_BYTES', async (max) => {
  const { daemon, owner, sessionId } = await start();
  const ofSize = (bytes: number) => {
    const overhead = JSON.stringify({ prompt: scriptOf([]), padding: '' }).length;
    return owner.api.prompt({ sessionId, prompt: scriptOf([]), padding: 'x'.repeat(bytes - overhead) });
  };
  await ofSize(max);
  await refuses(ofSize(max + 1), 'body_too_large', max);
  const status = await new Promise((resolve) => {
    const endless = request(`${daemon.url}/session`, { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` } });
    onTestFinished(() => void endless.on('error', () => {}).destroy());
    endless.on('response', ({ statusCode }) => resolve(statusCode)).write(Buffer.alloc(max + 1));
  });
  expect(status).toBe(413);
});

limit('MAX_AGENT_LINE_BYTES', async (max) => {
  const { owner, watcher } = await start({ agent: UNRULY_AGENT });
  await misbehave(owner, 'writeLineOf', max);
  await watcher.next('turn_complete');
  await misbehave(owner, 'writeLineOf', max + 1);
  expect((await watcher.next('turn_error')).data.message).toContain(`${max}`);
});

limit('MAX_JSON_DEPTH', async (max) => {
  const { owner } = await start();
  const nested = (depth: number) => ({ extra: JSON.parse('['.repeat(depth - 1) + ']'.repeat(depth - 1)) });
  await owner.api.createSession(nested(max));
  await refuses(owner.api.createSession(nested(max + 1)), 'invalid_json', max);
});

limit('MAX_TIMEOUT_MS', async (max) => {
  const { owner, watcher } = await start({ policy: { timeoutMs: max } });
  expect(await owner.vote(await owner.raise(watcher), 'allow')).toMatchObject({ kind: 'resolved' });
  await expect(startDaemon({ policy: { timeoutMs: max + 1 } })).rejects.toThrow(`${max}`);
});

limit('MAX_CLIENTS_PER_SESSION', async (max) => {
  const { daemon, owner } = await start();
  await inWaves(max - 1, () => owner.join());
  await refuses(owner.join(), 'limit_exceeded', max);
  await owner.join(daemon.api(await daemon.addPerson('ana')));
});

limit(
  'MAX_STREAMS',
  async (max) => {
    const { daemon, owner, sessionId } = await start();
    await inWaves(max - 1, () =>
      rawStream(daemon, sessionId).then((stream) => onTestFinished(() => void stream.destroy())),
    );
    const refusal = await rawStream(daemon, sessionId);
    expect([refusal.statusCode, `${await refusal.toArray()}`]).toEqual([429, expect.stringContaining(`${max}`)]);
    await (await owner.join(daemon.api(await daemon.addPerson('ana')))).watch();
  },
  FULL,
);

limit('MAX_QUEUED_CHANGES_PER_SESSION', async (max) => {
  const { owner, sessionId } = await start({ quirks: { ignores: ['session/set_model'] } });
  const refusals: unknown[] = [];
  for (let i = 0; i <= max; i++)
    owner.api.setModel({ sessionId, modelId: 'large' }).catch(({ code }) => refusals.push(code));
  await expect.poll(() => refusals).toEqual(['limit_exceeded']);
});

limit('MAX_PENDING_PER_SESSION', async (max) => {
  const { owner, watcher } = await start({ agent: UNRULY_AGENT });
  await misbehave(owner, 'askAtOnce', max + 1);
  const { data } = await watcher.next('permission_resolved');
  expect(data).toMatchObject({ effect: 'cancelled', message: expect.stringContaining(`${max}`) });
  expect((await owner.api.listPending()).pending).toHaveLength(max);
});

limit('MAX_TRACKED_TOOL_CALLS', async (max) => {
  const { owner, watcher } = await start({ agent: UNRULY_AGENT });
  await misbehave(owner, 'beginToolCalls', max + 1);
  await watcher.next('turn_complete');
  expect(watcher.events.filter(({ data }) => data.update?.status === 'failed')).toHaveLength(max);
});

limit('MAX_VOTES_PER_VOTER', async (max) => {
  const { owner, watcher } = await start({ policy: { permissionStrategy: 'consensus' } });
  await owner.join();
  const requestId = await owner.raise(watcher);
  for (let i = 0; i < max; i++) await owner.vote(requestId, i % 2 ? 'allow' : 'reject');
  await refuses(owner.vote(requestId, 'reject'), 'limit_exceeded', max);
  await owner.vote(requestId, null);
});

limit('MAX_COMMENT_LENGTH', async (max) => {
  const { owner, watcher } = await start();
  const requestId = await owner.raise(watcher);
  await refuses(owner.vote(requestId, 'allow', { comment: 'x'.repeat(max + 1) }), 'invalid_request', max);
  await owner.vote(requestId, 'allow', { comment: 'x'.repeat(max) });
});

limit('MAX_GRANTS_PER_SESSION', async (max) => {
  const { owner, sessionId } = await start();
  await owner.prompt(...Array.from({ length: max + 1 }, (_, index) => ({ ask: `make ${index}` })));
  let granted = 0;
  for await (const { type, data } of owner.api.followSession({ sessionId, after: 0 })) {
    if (type === 'turn_complete') break;
    if (type !== 'permission_request') continue;
    if (granted++ < max) await owner.vote(data.requestId, 'allow', { grant: true });
    else {
      await refuses(owner.vote(data.requestId, 'allow', { grant: true }), 'limit_exceeded', max);
      await owner.vote(data.requestId, 'allow');
    }
  }
  expect((await owner.api.listGrants()).grants).toHaveLength(max);
});

limit('MAX_PAGE_SIZE', async (max) => {
  const { api } = (await start()).owner;
  await Promise.all([api.listAudit({ limit: max }), api.listSessions({ size: max })]);
  await refuses(api.listAudit({ limit: max + 1 }), 'invalid_request', max);
  await refuses(api.listSessions({ size: max + 1 }), 'invalid_request', max);
});

limit('MAX_PAGE_BYTES', async (max) => {
  const { owner, watcher, sessionId } = await start();
  await owner.prompt({ stream: 5, bytes: max / 2 });
  await watcher.next('turn_complete');
  const { events, hasMore } = await owner.api.sessionHistory({ sessionId });
  expect([events.length, hasMore]).toEqual([3, true]);
});

limit('MAX_SHELL_COMMAND_BYTES', async (max) => {
  const { owner, sessionId } = await start(SHELL);
  const run = (bytes: number) => owner.api.runShell({ sessionId, command: 'true'.padEnd(bytes) }, owner.as);
  expect((await run(max)).exitCode).toBe(0);
  await refuses(run(max + 1), 'body_too_large', max);
});

limit('MAX_SHELL_OUTPUT_BYTES', async (max) => {
  const { owner, sessionId } = await start(SHELL);
  const print = (bytes: number) => owner.api.runShell({ sessionId, command: `yes | head -c ${bytes}` }, owner.as);
  expect((await print(max)).truncated).toBe(false);
  for (const bytes of [max + 1, 300 * max])
    expect((await print(bytes)).output.slice(max)).toMatch(/^\n\[output cut.*\n$/);
});

limit('MAX_SHELLS_PER_SESSION', async (max) => {
  const { owner, watcher, sessionId } = await start(SHELL);
  const run = () => owner.api.runShell({ sessionId, command: 'sleep 100' }, owner.as);
  for (let i = 0; i < max; i++) run().catch(() => {});
  for (let i = 0; i < max; i++) await watcher.next('user_shell_command');
  await refuses(run(), 'limit_exceeded', max);
});

limit(
  'SHELL_TIMEOUT_MS',
  async (max) => {
    const { owner, sessionId } = await start(SHELL);
    const result = await owner.api.runShell({ sessionId, command: `sleep ${max / 1000 + 30}` }, owner.as);
    expect(result).toMatchObject({ aborted: true, exitCode: null });
  },
  FULL,
);

limit('MAX_PEOPLE', async (max) => {
  const { daemon } = await start();
  await inWaves(max - 1, (index) => daemon.addPerson(`person${index}`));
  await refuses(daemon.addPerson('last'), 'limit_exceeded', max);
});

limit('MAX_DEVICES_PER_PERSON', async (max) => {
  const { daemon, owner } = await start();
  await daemon.addPerson('ana');
  const pair = async () => daemon.api((await owner.api.invite({ name: 'ana' })).code).pair();
  for (let i = 1; i < max; i++) await pair();
  await refuses(pair(), 'limit_exceeded', max);
});

limit('MAX_INVITATION_MS', async (max) => {
  const { api } = (await start()).owner;
  await refuses(api.invite({ name: 'ana', role: 'viewer', expiresInMs: max + 1 }), 'invalid_request', max);
  await api.invite({ name: 'ana', role: 'viewer', expiresInMs: max });
});

limit('IDEMPOTENCY_RETENTION_MS', async (max) => {
  let { daemon, owner, sessionId } = await start();
  const send = () => owner.api.prompt({ sessionId, prompt: scriptOf([]) }, { idempotencyKey: 'key' });
  const { promptId } = await send();
  for (const age of [max - 600_000, max + 1]) {
    await daemon.stop();
    new Database(join(daemon.stateDir, 'assent.db')).run('UPDATE idempotency_keys SET used_at = ?', Date.now() - age);
    daemon = await daemon.restart();
    expect((await send()).promptId === promptId).toBe(age < max);
  }
});

limit('MAX_FAILED_CREDENTIALS_PER_WINDOW', async (max) => {
  const { daemon, owner } = await start();
  await times(max, () => refuses(daemon.api('wrong').whoAmI(), 'unauthorized', 'wrong'));
  await refuses(daemon.api('wrong').whoAmI(), 'too_many_attempts', 'Wait');
  await owner.api.whoAmI();
});

for (const name of ['MAX_RECORDED_REFUSALS_PER_CLIENT', 'MAX_RECORDED_REFUSALS_PER_DEVICE'] as const) {
  limit(name, async (max) => {
    const { daemon, owner, watcher } = await start();
    const api = daemon.api(await daemon.addPerson('vic', 'viewer'));
    const requestId = await owner.raise(watcher);
    const client = await Member.attach(api);
    await inWaves(max + 1, async () => {
      const viewer = name.endsWith('CLIENT') ? client : await Member.attach(api);
      await refuses(viewer.vote(requestId, 'allow'), 'role_forbidden', 'viewer');
    });
    const entries = await wholeAudit((await daemon.restart('SIGTERM')).api(), { type: 'refusal' });
    expect(entries.slice(max)).toMatchObject([{ reason: 'repeated', count: 1 }]);
  });
}

test('a line just past a limit of the rules is put to people, and one at the limit is allowed', async () => {
  const { owner, watcher } = await start({ policy: { rules: [{ command: 'echo *', then: 'allow' }] } });
  for (const [max, line] of [
    [MAX_LINE_LENGTH, (length: number) => 'echo '.padEnd(length, 'a')],
    [MAX_COMMANDS, (count: number) => 'echo;'.repeat(count)],
  ] as const) {
    await owner.prompt({ ask: line(max) });
    expect((await watcher.report()).answers).toEqual(['allow']);
    await owner.vote(await owner.raise(watcher, { ask: line(max + 1) }), 'reject');
    expect((await watcher.report()).answers).toEqual(['reject']);
  }
});

test('16 webhooks are taken, and 17 stop the start', async () => {
  const webhook = (_: unknown, index: number) => ({ url: `http://127.0.0.1:1/${index}`, format: 'slack' });
  const withWebhooks = (length: number) =>
    startDaemon({ settings: { notifications: { webhooks: Array.from({ length }, webhook) } } });
  await withWebhooks(16);
  await expect(withWebhooks(17)).rejects.toThrow(/webhooks.*16/);
});

test('a push endpoint and an idempotency key are limited in length', async () => {
  const { owner, sessionId } = await start();
  const unsubscribe = (length: number) => owner.api.unsubscribePush({ endpoint: 'x'.repeat(length) });
  await unsubscribe(2048);
  await refuses(unsubscribe(2049), 'invalid_request', 2048);
  const prompt = (length: number) =>
    owner.api.prompt({ sessionId, prompt: scriptOf([]) }, { idempotencyKey: 'k'.repeat(length) });
  await prompt(256);
  await refuses(prompt(257), 'invalid_request', 256);
});

limit('MAX_RATE_KEYS', (max) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const rate = new RateLimit(1);
  const admitted = Array.from({ length: max + 2 }, (_, key) => rate.admit(`${key}`));
  expect(admitted.indexOf(false)).toBe(max + 1);
  vi.advanceTimersByTime(limits.RATE_WINDOW_MS);
  expect(rate.admit('0')).toBe(true);
});
