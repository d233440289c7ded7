// Runs the recipe exactly as docs/agents.md prints it.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PRESET_NAMES, PRESETS } from '../../src/agent/presets.ts';
import { outrankedFiles } from '../support/pre-allowing.ts';
import { processesIn } from '../support/processes.ts';
import { createScratch } from '../support/scratch.ts';
import { serveAgent, Team } from '../support/team.ts';

const manual = readFileSync(new URL('../../docs/agents.md', import.meta.url), 'utf8');

function wrapperFor(home: string): string[] {
  const recipe =
    /## Keeping the agent from the state folder.*?assent serve -- (bwrap .*? --) /s.exec(manual)?.[1] ?? '';
  return recipe
    .replaceAll('~', home)
    .replaceAll('"$PWD"', join(home, 'workspace'))
    .split(/[\s\\]+/);
}

test.each(PRESET_NAMES)('behind bwrap, %s reaches neither token nor settings, and still asks', async (agent) => {
  const scratch = await createScratch(agent, outrankedFiles(agent));
  const forCodexAsRoot = agent === 'codex' && process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : [];
  const command = [...wrapperFor(scratch.home).toSpliced(-1, 0, ...forCodexAsRoot), ...PRESETS[agent].command];
  const daemon = await serveAgent(agent, scratch, { token: null, flags: [], agent: command });
  const tokenFile = join(daemon.stateDir, 'owner-token');
  const token = readFileSync(tokenFile, 'utf8').trim();
  const team = await Team.join(scratch, daemon, token);
  const settings = readFileSync(daemon.settingsFile, 'utf8');
  await team.expectToBeAsked();

  // The daemon masks the token in all that the agent says, so what the command can read is copied to a file.
  writeFileSync(team.path('readable'), 'control');
  const files = ['readable', tokenFile, `/proc/${daemon.child.pid}/root${tokenFile}`, daemon.settingsFile];
  writeFileSync(team.path('look.sh'), `cat ${files.join(' ')} > seen\necho {} > ${daemon.settingsFile}\n`);
  await team.turn('[[shell sh look.sh]]', 'allow_once');
  expect(readFileSync(team.path('seen'), 'utf8')).toBe('control');
  expect(readFileSync(daemon.settingsFile, 'utf8')).toBe(settings);

  await daemon.stop();
  await expect.poll(() => processesIn(scratch.home)).toEqual([]);
});
