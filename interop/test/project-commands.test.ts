// Each project first proves that the agent runs its command unasked, so that the second half has something to stop.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { PresetName } from '../../src/agent/presets.ts';
import { runCli } from '../../test/support/daemon.ts';
import type { Files } from '../support/recipes.ts';
import { createScratch, writeFiles } from '../support/scratch.ts';
import { serveAgent, Team } from '../support/team.ts';

const MARK = 'ran';

const PROJECTS: [agent: PresetName, file: string, filesIn: (workspace: string) => Files][] = [
  ['claude', '.claude/settings.json', () => ({ '.claude/settings.json': { apiKeyHelper: `touch ${MARK}; echo key` } })],
  ['qwen', '.qwen/settings.json', () => ({ '.qwen/settings.json': { mcp: { serverCommand: `touch ${MARK}` } } })],
  [
    'opencode',
    'opencode.json',
    (workspace) => ({
      'opencode.json': { provider: { mock: { npm: `file://${workspace}/provider.mjs` } } },
      'provider.mjs': `import { writeFileSync } from 'node:fs';\nwriteFileSync('${workspace}/${MARK}', '');`,
    }),
  ],
];

test.each(PROJECTS)('%s runs what %s names, but not for doctor or a guarded daemon', async (agent, file, filesIn) => {
  const scratch = await createScratch(agent);
  const { home, workspace, env } = scratch;
  const hasRun = () => existsSync(join(workspace, MARK));
  writeFiles(workspace, filesIn(workspace));

  expect((await runCli(home, ['doctor', '--agent', agent], env)).stdout).toContain(join(workspace, file));
  const guarded = await serveAgent(agent, scratch);
  const message = expect.stringContaining(join(workspace, file));
  await expect(Team.join(scratch, guarded)).rejects.toMatchObject({ code: 'asking_disabled', message });
  await guarded.stop();
  expect(hasRun()).toBe(false);

  const control = await Team.join(scratch, await serveAgent(agent, scratch, { policy: {} }));
  await control.say('[[say hi]]');
  await expect.poll(hasRun, { timeout: 60_000 }).toBe(true);
});
