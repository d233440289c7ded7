import { expect, test } from 'vitest';
import { PRESET_NAMES, PRESETS } from '../../src/agent/presets.ts';
import { runCli } from '../../test/support/daemon.ts';
import { processesIn } from '../support/processes.ts';
import { createScratch } from '../support/scratch.ts';

test.each(PRESET_NAMES)('doctor finds %s sound', async (agent) => {
  const { home, env } = await createScratch(agent);
  const { code, stdout } = await runCli(home, ['doctor', '--agent', agent], env);
  expect(stdout.match(/^ok /gm), stdout).toHaveLength(8);
  expect(code).toBe(0);
  await expect.poll(() => processesIn(home)).toEqual([]);
});

test.each(['claude', 'gemini', 'qwen'] as const)('doctor finds that %s has no login', async (agent) => {
  const { home, env } = await createScratch(agent);
  const withoutKeys = Object.fromEntries(Object.entries(env).filter(([name]) => !name.endsWith('_API_KEY')));
  const { code, stdout } = await runCli(home, ['doctor', '--agent', agent], withoutKeys);
  expect(stdout).toMatch(/^failed +login /m);
  expect(stdout).toContain(PRESETS[agent].login);
  expect(code).toBe(1);
});
