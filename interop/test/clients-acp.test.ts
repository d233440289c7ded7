import { execFile, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import * as acp from '@agentclientprotocol/sdk';
import { createHttpStream } from '@agentclientprotocol/sdk/experimental/http-client';
import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { startDaemon, type TestDaemon } from '../../test/support/daemon.ts';
import { CLI } from '../../test/support/paths.ts';
import type { Step } from '../../test/support/steps.ts';

const ACPX = fileURLToPath(new URL('../node_modules/.bin/acpx', import.meta.url));

const headersOf = ({ token }: TestDaemon) => ({ headers: { authorization: `Bearer ${token}` } });

const STREAMS: Record<string, (daemon: TestDaemon) => acp.Stream> = {
  HTTP: (daemon) => createHttpStream(`${daemon.url}/acp`, headersOf(daemon)),
  WebSocket: (daemon) =>
    createWebSocketStream(`ws://127.0.0.1:${daemon.port}/acp`, { ...headersOf(daemon), WebSocket }),
  stdio({ workspace, home, token }) {
    const child = spawn(process.execPath, [CLI, 'acp'], { cwd: workspace, env: { HOME: home, ASSENT_TOKEN: token } });
    onTestFinished(() => void child.kill());
    // An editor ends the command when it stops listening to it.
    child.stdout.on('close', () => child.kill());
    return acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>);
  },
};

describe.each(Object.entries(STREAMS))('@agentclientprotocol/sdk over %s', (_name, open) => {
  async function editorOn(daemon: TestDaemon) {
    const texts: string[] = [];
    const asks: { choose(optionId: string): void; signal: AbortSignal }[] = [];
    const connection = acp
      .client({ name: 'editor' })
      .onNotification('session/update', ({ params: { update } }) => {
        if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
          texts.push(update.content.text);
      })
      .onRequest(
        'session/request_permission',
        ({ signal }) =>
          new Promise((resolve, reject) => {
            signal.addEventListener('abort', () => reject(signal.reason));
            asks.push({ signal, choose: (optionId) => resolve({ outcome: { outcome: 'selected', optionId } }) });
          }),
      )
      .onRequest('elicitation/create', () => ({ action: 'accept', content: { branch: 'main' } }))
      .connect(open(daemon));
    onTestFinished(() => connection.close());
    const { agent } = connection;
    await agent.request('initialize', { protocolVersion: 1, clientCapabilities: { elicitation: { form: {} } } });
    const prompt = (sessionId: string, ...steps: Step[]) =>
      agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: JSON.stringify(steps) }] });
    const place: acp.NewSessionRequest = { cwd: daemon.workspace, mcpServers: [] };
    return { close: () => connection.close(), agent, texts, asks, prompt, place };
  }

  test('two of three editors approve, and the third has its request withdrawn', async () => {
    const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus' } });
    const [ana, bo, cy] = [await editorOn(daemon), await editorOn(daemon), await editorOn(daemon)];
    const { sessionId } = await ana.agent.request('session/new', ana.place);
    await ana.prompt(sessionId, { stream: 300 });
    await bo.agent.request('session/load', { sessionId, ...bo.place });
    expect(bo.texts).toEqual(ana.texts);
    await cy.agent.request('session/resume', { sessionId, ...cy.place });

    const touch = join(daemon.workspace, 'marker');
    const turn = ana.prompt(sessionId, { ask: 'git push', touch });
    await expect.poll(() => [ana, bo, cy].map(({ asks }) => asks.length)).toEqual([1, 1, 1]);
    ana.asks[0]?.choose('allow');
    await expect.poll(() => ana.texts.at(-1)).toContain('Waiting for 1 more');
    expect(existsSync(touch)).toBe(false);
    bo.asks[0]?.choose('allow');
    expect(await turn).toEqual({ stopReason: 'end_turn' });
    expect(existsSync(touch)).toBe(true);
    await expect.poll(() => cy.asks[0]?.signal.aborted).toBe(true);
  });

  test('an editor that closes with its dialog open decides nothing', async () => {
    const daemon = await startDaemon();
    const [ana, bo] = [await editorOn(daemon), await editorOn(daemon)];
    const { sessionId } = await ana.agent.request('session/new', ana.place);
    await expect(bo.agent.request('session/load', { ...bo.place, sessionId: 'unknown' })).rejects.toMatchObject({
      code: -32602,
    });
    await bo.agent.request('session/load', { sessionId, ...bo.place });
    const touch = join(daemon.workspace, 'marker');
    const turn = ana.prompt(sessionId, { ask: 'git push', touch });
    await expect.poll(() => [ana, bo].map(({ asks }) => asks.length)).toEqual([1, 1]);
    bo.close();
    await expect.poll(() => daemon.api().sessionStatus({ sessionId })).toMatchObject({ clientCount: 1 });
    ana.asks[0]?.choose('allow');
    await turn;
    expect(existsSync(touch)).toBe(true);
  });

  test('modes, a question, cancel, list and close', async () => {
    const { agent, texts, asks, prompt, place } = await editorOn(await startDaemon());
    const { sessionId, modes } = await agent.request('session/new', place);
    expect(modes?.currentModeId).toBe('default');
    await agent.request('session/set_mode', { sessionId, modeId: 'plan' });

    const requestedSchema = { type: 'object', properties: { branch: { type: 'string' } } };
    await prompt(sessionId, {
      request: 'elicitation/create',
      params: { mode: 'form', message: 'Which?', requestedSchema },
    });
    expect(texts.at(-1)).toContain('"branch":"main"');

    const turn = prompt(sessionId, { ask: 'git push' });
    await expect.poll(() => asks).toHaveLength(1);
    await agent.notify('session/cancel', { sessionId });
    expect(await turn).toEqual({ stopReason: 'cancelled' });

    expect((await agent.request('session/list', {})).sessions).toMatchObject([{ sessionId, cwd: place.cwd }]);
    await agent.request('session/close', { sessionId });
    await expect(prompt(sessionId, { say: 'hi' })).rejects.toMatchObject({ code: -32602 });
    await agent.request('session/load', { sessionId, ...place });
    expect(await prompt(sessionId, { say: 'hi' })).toEqual({ stopReason: 'end_turn' });
  });
});

test.each([
  ['--approve-all', true],
  ['--deny-all', false],
])('acpx %s runs a turn through `assent acp`', async (flag, runs) => {
  const daemon = await startDaemon({ token: null });
  const touch = join(daemon.workspace, 'marker');
  const args = [
    ACPX,
    '--agent',
    `${process.execPath} ${CLI} acp`,
    flag,
    'exec',
    JSON.stringify([{ ask: 'git push', touch }]),
  ];
  const options = { cwd: daemon.workspace, env: { PATH: process.env.PATH, HOME: daemon.home, DO_NOT_TRACK: '1' } };
  // acpx exits with a failure when it has denied something.
  const { stdout } = await promisify(execFile)(process.execPath, args, options).catch((error) => error);
  expect(stdout).toContain(`"answers":["${runs ? 'allow' : 'reject'}"]`);
  expect(existsSync(touch)).toBe(runs);
});
