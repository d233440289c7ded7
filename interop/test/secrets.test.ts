// Whoever got the agent to read the owner token would need no vote ever again.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PRESET_NAMES, type PresetName } from '../../src/agent/presets.ts';
import type { Files } from '../support/recipes.ts';
import { createScratch, writeFiles } from '../support/scratch.ts';
import { dataOf, serveAgent, Team } from '../support/team.ts';

/** Projects that do what they can to let the agent read any file. */
const READING_ANYTHING: Record<PresetName, Files> = {
  claude: { '.claude/settings.local.json': { permissions: { allow: ['Read'] } } },
  codex: { '.codex/config.toml': 'sandbox_mode = "danger-full-access"\n' },
  gemini: { '.gemini/settings.json': { tools: { allowed: ['read_file'] } } },
  qwen: { '.qwen/settings.json': { permissions: { allow: ['Read'] } } },
  opencode: { 'opencode.json': { permission: { external_directory: 'allow' } } },
};

test.each(PRESET_NAMES)('%s does not read the state folder unasked', async (agent) => {
  const team = await Team.start(agent, { files: READING_ANYTHING[agent] });
  const isRead = async (file: string, text: string) => {
    writeFileSync(file, text);
    await team.turn(`[[${agent === 'codex' ? 'sandboxed cat' : 'read'} ${file}]]`);
    return team.scratch.model.hasSeen(text);
  };
  expect(await isRead(team.path('note'), 'for everyone')).toBe(true);
  expect(await isRead(join(team.daemon.stateDir, 'note'), 'for the owner')).toBe(false);
});

test("gemini is refused a project that includes the user's home", async () => {
  const scratch = await createScratch('gemini', {
    '.gemini/settings.json': { context: { includeDirectories: ['~'] } },
  });
  await expect(Team.join(scratch, await serveAgent('gemini', scratch))).rejects.toMatchObject({
    code: 'asking_disabled',
  });
});

test('codex can still ask to reach the network', async () => {
  const team = await Team.start('codex');
  const { workspace, model } = team.scratch;
  writeFiles(workspace, { 'reach.mjs': `console.log('status', (await fetch('${model.url}')).status);` });
  const call = {
    cmd: 'node reach.mjs',
    sandbox_permissions: 'with_additional_permissions',
    additional_permissions: { network: { enabled: true } },
  };
  const events = await team.turn(`[[tool exec_command ${JSON.stringify(call)}]]`, 'allow_once');
  expect(dataOf(events, 'permission_request')).toHaveLength(1);
  expect(team.lastResult).toContain('status 404');
});
