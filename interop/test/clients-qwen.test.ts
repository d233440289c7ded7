import { DaemonClient, type DaemonEvent, DaemonSessionClient } from '@qwen-code/sdk/daemon';
import { AcpHttpTransport, AcpWsTransport, RestSseTransport } from '@qwen-code/sdk/daemon/transports';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type DaemonOptions, startDaemon, type TestDaemon, TOKEN } from '../../test/support/daemon.ts';
import type { Step } from '../../test/support/steps.ts';

const SHORT_TURNS = 300;

const TRANSPORTS = {
  REST: ({ url }: TestDaemon) => new RestSseTransport(url, TOKEN, fetch),
  'ACP over HTTP': ({ url }: TestDaemon) => new AcpHttpTransport(url, TOKEN, fetch),
  'ACP over WebSocket': ({ port }: TestDaemon) => new AcpWsTransport(`ws://127.0.0.1:${port}/acp`, TOKEN),
};

const script = (...steps: Step[]) => ({ prompt: [{ type: 'text' as const, text: JSON.stringify(steps) }] });
const selected = (optionId: string) => ({ outcome: { outcome: 'selected' as const, optionId } });

function watch(session: DaemonSessionClient) {
  const events: DaemonEvent[] = [];
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const collect = async () => {
    for await (const event of session.events({ signal: controller.signal })) events.push(event);
  };
  collect().catch(() => {});
  /** The WebSocket transport gives a request another type, and leaves its id in `_meta`. */
  const requestIds = () =>
    events
      .filter(({ type }) => type === 'permission_request' || type === 'request_permission')
      .map(({ data }) => data as { requestId?: string; _meta: { qwen: { requestId: string } } })
      .map((data) => data.requestId ?? data._meta.qwen.requestId);
  return {
    types: () => events.map(({ type }) => type),
    text: () => JSON.stringify(events),
    async requestId(): Promise<string> {
      await expect.poll(requestIds).toHaveLength(1);
      return requestIds()[0] as string;
    },
  };
}

describe.each(Object.entries(TRANSPORTS))('@qwen-code/sdk over %s', (name, transportFor) => {
  async function setUp(options: DaemonOptions = {}) {
    const daemon = await startDaemon(options);
    function connect(): DaemonClient {
      const transport = transportFor(daemon);
      onTestFinished(() => transport.dispose());
      return new DaemonClient({ baseUrl: daemon.url, token: TOKEN, transport });
    }
    const client = connect();
    const session = await DaemonSessionClient.createOrAttach(client, { workspaceCwd: daemon.workspace });
    return { daemon, connect, client, session };
  }

  test('health, capabilities, model, shell, heartbeat, list, detach and close', async () => {
    const { daemon, client, connect, session } = await setUp({ flags: ['--enable-session-shell'] });
    const { sessionId, clientId } = session;
    expect(await client.health()).toMatchObject({ status: 'ok' });
    expect((await client.capabilities()).features).toContain('permission_mediation');
    await session.setModel('large');
    expect(await session.shellCommand('echo hi')).toMatchObject({ exitCode: 0, output: 'hi\n' });
    expect(await session.heartbeat()).toMatchObject({ sessionId, clientId });
    expect(await client.listWorkspaceSessions(daemon.workspace)).toMatchObject([{ sessionId, clientCount: 1 }]);

    // Its ACP transports turn every result into HTTP 200, where these two calls insist on 204.
    const settle = (call: Promise<unknown>) =>
      name === 'REST' ? call : expect(call).rejects.toMatchObject({ status: 200 });
    await settle((await DaemonSessionClient.resume(connect(), sessionId)).detach());
    expect(await daemon.api().sessionStatus({ sessionId })).toMatchObject({ model: 'large', clientCount: 1 });
    await settle(session.close());
    expect((await daemon.api().listSessions()).sessions).toMatchObject([{ closed: true }]);
  });

  test('clients that loaded and resumed reach a quorum, and a late vote is false', async () => {
    const { connect, session } = await setUp({ policy: { permissionStrategy: 'consensus' } });
    await session.prompt(script({ say: 'earlier' }));
    const loaded = await DaemonSessionClient.load(connect(), session.sessionId);
    const resumed = await DaemonSessionClient.resume(connect(), session.sessionId);
    const [seen, seenByLoaded, seenByResumed] = [watch(session), watch(loaded), watch(resumed)];
    const turn = session.prompt(script({ ask: 'git push' }));
    expect(await loaded.respondToPermission(await seenByLoaded.requestId(), selected('allow'))).toBe(true);
    await expect.poll(seen.types).toContain('permission_partial_vote');
    expect(await resumed.respondToSessionPermission(await seenByResumed.requestId(), selected('allow'))).toBe(true);
    expect(await turn).toMatchObject({ stopReason: 'end_turn' });
    expect(await session.respondToPermission(await seen.requestId(), selected('reject'))).toBe(false);
    await expect.poll(seen.text).toContain('\\"answers\\":[\\"allow\\"]');
  });

  test('a refused vote throws, cancel ends the turn, and a failed turn throws', async () => {
    const { connect, session } = await setUp({ policy: { permissionStrategy: 'designated' } });
    const other = await DaemonSessionClient.resume(connect(), session.sessionId);
    const seen = watch(other);
    const turn = session.prompt(script({ ask: 'git push' }));
    await expect(other.respondToPermission(await seen.requestId(), selected('allow'))).rejects.toMatchObject({
      status: 403,
    });
    await session.cancel();
    expect(await turn).toMatchObject({ stopReason: 'cancelled' });
    await expect(session.prompt(script({ fail: 'out of credit' }))).rejects.toThrow('out of credit');
  });

  // The SDK starts to wait for a turn's end only after it has handled the 202, and hangs if the end came first.
  test.each([true, false])('very short turns all end (subscribed: %s)', async (subscribed) => {
    const { session } = await setUp();
    if (subscribed) watch(session);
    for (let turn = 0; turn < SHORT_TURNS; turn++) {
      expect(await session.prompt(script())).toMatchObject({ stopReason: 'end_turn' });
      await session.heartbeat();
    }
  });
});
