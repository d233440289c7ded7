import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MultiClientPermissionMediator } from '../../src/index.ts';
import { raw } from '../support/http.ts';
import { CONSENSUS, scene } from './scene.ts';

test('mistakes have the codes that clients of `qwen serve` know', async () => {
  const { daemon, sessionId } = await scene();
  const refusal = async (route: string, options?: object) => {
    const { status, body } = await raw(daemon, route.replace(':id', sessionId), options);
    return [status, body?.code];
  };
  expect(await refusal('GET /session/:id/events?maxQueued=1')).toEqual([400, 'invalid_max_queued']);
  expect(await refusal('GET /session/:id/events?maxQueued=256')).toEqual([200, undefined]);
  expect(await refusal('POST /session/:id/approval-mode', { body: {} })).toEqual([400, 'invalid_approval_mode']);
  const headers = { 'x-qwen-client-id': 'bad id!' };
  expect(await refusal('POST /session/:id/detach', { headers })).toEqual([400, 'invalid_client_id']);
});

test('settings saved as UTF-16 are refused with the encoding that is wanted', async () => {
  const { daemon, api } = await scene();
  writeFileSync(daemon.settingsFile, `\uFEFF${JSON.stringify({ policy: CONSENSUS })}\r\n`, 'utf16le');
  await expect(api.reloadSettings()).rejects.toThrow('as UTF-8 text');
});

test('the mediator fixes a request’s options as it is raised, and knows no request without a session', () => {
  const mediator = new MultiClientPermissionMediator();
  const allowedOptionIds = ['reject'];
  void mediator.request({ requestId: 'r', sessionId: 's', allowedOptionIds, issuedAtMs: 0 }, 0);
  allowedOptionIds.push('allow');
  expect(() => mediator.vote({ requestId: 'r', sessionId: 's', optionId: 'allow', fromLoopback: true })).toThrow(
    'offer',
  );
  expect(mediator.vote({ requestId: 'other', optionId: 'allow' })).toEqual({ kind: 'unknown_request' });
});
