import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { embedded, refused } from './scene.ts';

vi.mock('node:timers/promises', async (original) => {
  const timers = await original<typeof import('node:timers/promises')>();
  const setTimeout = vi.fn((ms, value, options) => timers.setTimeout(options?.signal ? 0 : ms, value, options));
  return { ...timers, setTimeout };
});

test('the wait before each start of an agent that keeps dying doubles, up to a limit', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const { api } = await embedded({ agentCommand: ['sh', '-c', 'read _; exit 1'] });
  for (let attempt = 0; attempt < 11; attempt++) await refused(api.createSession(), 'agent_lost');
  const waits = vi.mocked(sleep).mock.calls.flatMap(([ms, , options]) => (options?.signal ? [ms] : []));
  expect(waits.slice(0, 8)).toEqual([250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]);
});
