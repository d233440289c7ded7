import { expect, test } from 'vitest';
import { EXIT } from '../../src/cli/output.ts';
import { MAX_BODY_BYTES } from '../../src/protocol/limits.ts';
import { runCli, scratchHome, startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import { ASK, StdioClient } from './client.ts';

test('it finds the daemon and its token, and detaches when the editor goes', async () => {
  const daemon = await startDaemon({ token: null });
  const editor = await new StdioClient(daemon).initialize();
  const { sessionId } = await editor.request('session/new', { cwd: daemon.workspace, mcpServers: [] });
  const turn = editor.prompt(sessionId, { ask: 'git push' });
  await editor.choose(await editor.next(ASK), 'allow');
  expect(await turn).toEqual({ stopReason: 'end_turn' });
  expect(editor.report.answers).toEqual(['allow']);
  expect(editor.updates('user_message_chunk')).toEqual([]);
  expect(await editor.close()).toEqual([EXIT.ok, null]);

  const next = await new StdioClient(daemon).initialize();
  expect((await next.request('session/list')).sessions).toMatchObject([{ sessionId, clientCount: 0 }]);
});

test('with --url and --join, an editor elsewhere votes in the shared session', async () => {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
  const env = { ASSENT_TOKEN: await daemon.addPerson('ana') };
  const owner = await Member.attach(daemon.api());
  const watcher = await owner.watch();
  const requestId = await owner.raise(watcher);
  const home = scratchHome();
  const editor = await new StdioClient({ home, workspace: home }, ['--url', daemon.url, '--join'], env).initialize();
  expect(await editor.request('session/new', { cwd: home })).toMatchObject({ sessionId: owner.sessionId });
  await editor.choose(await editor.next(ASK), 'allow');
  await expect.poll(() => editor.remarks).toContain('Waiting for 1 more, from owner.');
  await owner.vote(requestId, 'allow');
  expect((await watcher.report()).answers).toEqual(['allow']);
  expect((await editor.request('session/list', { cwd: home })).sessions).toHaveLength(1);
  await editor.request('session/close', { sessionId: owner.sessionId });
  expect(await owner.api.sessionStatus({ sessionId: owner.sessionId })).toMatchObject({ clientCount: 1 });
});

test.each([
  ['SIGKILL', {}],
  ['SIGTERM', { port: 0 }],
] as const)('it outlives a restart by %s as the same client, with every update once', async (signal, changes) => {
  const daemon = await startDaemon();
  const editor = await new StdioClient(daemon, [], { ASSENT_TOKEN: daemon.token }).initialize();
  const { sessionId, publicClientId } = await editor.request('session/new');
  const turn = editor.prompt(sessionId, { stream: 500 }, { ask: 'git push' });
  const ask = await editor.next(ASK);

  await daemon.stop(signal);
  const sentWhileDown = editor.prompt(sessionId, { say: 'after' });
  const restarted = await daemon.restart(signal, changes);
  await expect(turn).rejects.toMatchObject({ code: -32603 });
  expect((await editor.next('$/cancel_request')).params.requestId).toBe(ask.id);
  expect(await sentWhileDown).toEqual({ stopReason: 'end_turn' });
  const said = editor.said.filter((text) => !text.startsWith('{'));
  expect(said.map((text) => text.split(' ')[0])).toEqual([...[...Array(500).keys()].map(String), 'after']);
  expect((await restarted.api().sessionStatus({ sessionId })).clients).toMatchObject([{ publicClientId }]);
});

test('an editor that quits during a request decides nothing', async () => {
  const daemon = await startDaemon();
  const editor = await new StdioClient(daemon, [], { ASSENT_TOKEN: daemon.token }).initialize();
  void editor.prompt(await editor.newSession(), { ask: 'git push' });
  await editor.next(ASK);
  editor.child.kill('SIGTERM');
  await editor.exited;
  expect((await daemon.api().listSessions()).sessions).toMatchObject([
    { clientCount: 0, isWaitingForPermission: true },
  ]);
});

test('a vote that the editor gives as it quits still counts', async () => {
  const daemon = await startDaemon();
  const editor = await new StdioClient(daemon, [], { ASSENT_TOKEN: daemon.token }).initialize();
  const sessionId = await editor.newSession();
  void editor.prompt(sessionId, { ask: 'git push' });
  await editor.choose(await editor.next(ASK), 'allow');
  await editor.close();
  const { events } = await daemon.api().sessionHistory({ sessionId });
  expect(events.find(({ type }) => type === 'permission_resolved')?.data).toMatchObject({ effect: 'allowed' });
});

test('a malformed line gets an error, and one past the limit ends the command', async () => {
  const daemon = await startDaemon({ token: null });
  const editor = new StdioClient(daemon);
  editor.child.stdin.write('\r\nnot json\n');
  await editor.initialize();
  expect(editor.messages[0]).toMatchObject({ id: null, error: { code: -32700 } });
  editor.child.stdin.write(' '.repeat(MAX_BODY_BYTES + 1));
  expect(await editor.exited).toEqual([EXIT.failed, null]);
  expect(editor.stderr).toContain('body_too_large');
});

test('with no daemon, or a wrong token, it says what to do', async () => {
  expect(await runCli(scratchHome(), ['acp'])).toMatchObject({
    code: EXIT.unreachable,
    stderr: expect.stringContaining('assent serve'),
  });
  const editor = new StdioClient(await startDaemon(), [], { ASSENT_TOKEN: 'wrong' });
  await expect(editor.initialize()).rejects.toMatchObject({ data: { code: 'unauthorized' } });
});
