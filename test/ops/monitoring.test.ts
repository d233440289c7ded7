import { expect, onTestFinished, test } from 'vitest';
import { read } from '../docs/pages.ts';
import { scratchHome, startDaemon, TestDaemon, TOKEN } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

const get = (daemon: TestDaemon, path: string, token?: string) =>
  fetch(daemon.url + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });

async function scrape(daemon: TestDaemon, token: string): Promise<Record<string, number>> {
  const response = await get(daemon, '/metrics', token);
  expect(response.headers.get('content-type')).toContain('text/plain; version=0.0.4');
  const samples = (await response.text()).matchAll(/^([^#\n]\S*) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
}

test('metrics and the deep check need a credential, and the plain check tells nothing', async () => {
  const daemon = await startDaemon();
  for (const path of ['/metrics', '/health?deep=1']) {
    expect((await get(daemon, path)).status).toBe(401);
    expect((await get(daemon, path, 'wrong')).status).toBe(401);
  }
  expect(await (await get(daemon, '/health')).json()).toEqual({ status: 'ok' });
  await (await Member.attach(daemon.api())).watch();
  const deep = await (await get(daemon, '/health?deep=1', TOKEN)).json();
  expect(deep).toMatchObject({ status: 'ok', channelAlive: true, sessions: 1, connectedClients: 1, streams: 1 });
});

test('metrics count decisions, votes, refusals and crashes', async () => {
  const daemon = await startDaemon();
  const token = await daemon.addPerson('prometheus', 'viewer');
  const owner = await Member.attach(daemon.api());
  const viewer = await owner.join(daemon.api(token));
  const watcher = await owner.watch();
  for (const option of ['allow', 'allow', 'reject']) await owner.vote(await owner.raise(watcher), option);
  const requestId = await owner.raise(watcher);
  await expect(viewer.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'role_forbidden' });
  const waiting = await scrape(daemon, token);
  expect(waiting).toMatchObject({ assent_pending_requests: 1, assent_agent_up: 1, assent_store_up: 1 });
  expect(waiting.assent_store_bytes).toBeGreaterThan(0);
  expect(waiting.process_resident_memory_bytes).toBeGreaterThan(0);
  await expect.poll(async () => (await scrape(daemon, token)).assent_oldest_pending_request_seconds).toBeGreaterThan(0);

  await owner.api.cancelTurn({ sessionId: owner.sessionId });
  await owner.prompt({ exit: 1 });
  await watcher.next('turn_error');
  expect(await scrape(daemon, token)).toMatchObject({
    'assent_decisions_total{outcome="allowed"}': 2,
    'assent_decisions_total{outcome="rejected"}': 1,
    'assent_decisions_total{outcome="cancelled"}': 1,
    assent_votes_total: 3,
    assent_refusals_total: 1,
    assent_agent_starts_total: 1,
    assent_agent_crashes_total: 1,
    assent_agent_up: 0,
    assent_pending_requests: 0,
  });
});

test('the metrics are those that the manual lists', async () => {
  const namesIn = (text: string) => new Set(text.match(/\bassent_\w+/g));
  const text = await (await get(await startDaemon(), '/metrics', TOKEN)).text();
  expect(namesIn(text)).toEqual(namesIn(read('docs/operations.md')));
});

function startLoggingJson(settings: object = {}) {
  const daemon = new TestDaemon(scratchHome(), { flags: ['--log-format', 'json'], settings });
  onTestFinished(() => daemon.stop());
  const lines = () => daemon.output.split('\n').slice(0, -1);
  return { daemon, records: () => lines().map((line) => JSON.parse(line)) };
}

test('with --log-format json every line is a record, and none holds a secret or a control', async () => {
  const { daemon, records } = startLoggingJson();
  await expect.poll(records).toMatchObject([{ level: 'info', message: 'Listening.', workspace: daemon.workspace }]);
  daemon.url = records()[0].url;
  const token = await daemon.addPerson('ana');
  const { code } = await daemon.api().invite({ name: 'ana' });
  const phone = await daemon.api(code).pair();
  await expect(daemon.api(`${token}x`).whoAmI()).rejects.toMatchObject({ code: 'unauthorized' });
  const ana = await Member.attach(daemon.api(token));
  const watcher = await ana.watch();
  await ana.prompt({ say: 'confidential' }, { raw: `\u001b[2J\u009b\u2028 ${TOKEN}` }, { exit: 3 });
  await watcher.next('turn_error');
  await daemon.stop();

  expect(records().filter(({ level }) => level !== 'info')).toMatchObject([
    { level: 'warn', code: 'agent_bad_output' },
    { level: 'error', code: 'agent_lost', time: expect.stringMatching(/^\d{4}-.*Z$/) },
  ]);
  expect(daemon.output).toMatch(/^[ -~\n]+$/);
  for (const secret of [TOKEN, token, code, phone.token, ana.as.clientId, 'confidential'])
    expect(daemon.output).not.toContain(secret);
});

test('a failed start is a JSON record too', async () => {
  const { daemon, records } = startLoggingJson({ policy: { permissionStrategy: 'anyone' } });
  expect(await daemon.exited).toEqual([1, null]);
  expect(records()).toMatchObject([{ level: 'error', message: expect.stringContaining('permissionStrategy') }]);
});
