import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type AssentClient, createClient } from '../../src/sdk/index.ts';
import type { TestDaemon } from '../support/daemon.ts';
import { scriptOf } from '../support/member.ts';
import { linesOf, startSession, storedEvents } from './support.ts';

/** A client behind a proxy that passes its request on, and hangs up once the daemon has answered. */
async function losingReplies(daemon: TestDaemon) {
  const lost = { text: '' };
  const proxy = createServer((client) => {
    const upstream = connect(daemon.port, '127.0.0.1').on('error', () => {});
    client.on('error', () => {});
    client.on('data', (bytes) => upstream.write(`${bytes}`.replace(/^(host: .*:)\d+/im, `$1${daemon.port}`)));
    upstream.on('data', (bytes) => {
      lost.text += bytes;
      if (lost.text.includes('}')) for (const socket of [client, upstream]) socket.destroy();
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return { api: createClient({ url, token: daemon.token }), lost };
}

test.each([
  ['prompt', 'turn_complete'],
  ['shell command', 'user_shell_result'],
] as const)('a %s whose reply is lost runs once, however often it is sent again', async (kind, end) => {
  const policy = { rules: [{ command: 'ls', then: 'allow' }] };
  const { daemon, owner, watcher, sessionId } = await startSession({ policy, flags: ['--enable-session-shell'] });
  const options = { ...owner.as, idempotencyKey: 'once' };
  const touch = join(daemon.workspace, 'runs');
  const send = (api: AssentClient, text = 'ls') =>
    kind === 'prompt'
      ? api.prompt({ sessionId, prompt: scriptOf([{ ask: text, touch }]) }, options)
      : api.runShell({ sessionId, command: `echo ${text} >> runs; echo $$` }, options);

  const { api, lost } = await losingReplies(daemon);
  await expect(send(api)).rejects.toMatchObject({ code: 'unreachable' });
  const original = JSON.parse(/\{.*\}/.exec(lost.text)?.[0] ?? '');
  await watcher.next(end);
  expect(await send(daemon.api())).toEqual(original);

  const restarted = (await daemon.restart('SIGKILL')).api();
  expect(await send(restarted)).toEqual(original);
  await expect(send(restarted, 'pwd')).rejects.toMatchObject({ code: 'idempotency_conflict' });
  expect(await restarted.deepHealth()).toMatchObject({ activePrompts: 0 });
  expect((await storedEvents(restarted, sessionId)).filter(({ type }) => type === end)).toHaveLength(1);
  expect(linesOf(touch)).toHaveLength(1);
});
