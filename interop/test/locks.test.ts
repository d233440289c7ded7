// Each pre-allowing project first proves that it silences the agent, so that the second half has something to stop.

import { expect, test } from 'vitest';
import { PRESETS, type PresetName } from '../../src/agent/presets.ts';
import type { DaemonOptions } from '../../test/support/daemon.ts';
import { PRE_ALLOWING_PROJECTS } from '../support/pre-allowing.ts';
import { createScratch } from '../support/scratch.ts';
import { dataOf, serveAgent, Team } from '../support/team.ts';

const UNGUARDED = { policy: {} };

/** Behind a shell the daemon does not recognise the agent, so it gets its asking mode and no locks. */
function withoutLocks(agent: PresetName): DaemonOptions {
  const { command, askingMode } = PRESETS[agent];
  const settings = { agent: { allowedModes: [askingMode], callTimeoutMs: 120_000 } };
  return { flags: [], agent: ['sh', '-c', `exec ${command.join(' ')}`], settings };
}

for (const { agent, how, files, refusedFile, mcp, confined } of PRE_ALLOWING_PROJECTS) {
  test(`${agent}: a project that pre-allows with ${how} is ${refusedFile ? 'refused by name' : 'outranked'}`, async () => {
    const control = await Team.start(agent, { files, ...(refusedFile ? UNGUARDED : withoutLocks(agent)) });
    if (mcp) await control.awaitMcpServer();
    expect(await control.attempt(mcp ? 'mcp' : 'shell touch')).toEqual({ asked: [], created: !confined });
    if (confined) expect(control.lastResult).toContain('Read-only file system');
    else if (!mcp) expect(control.unasked).toMatchObject([{ kind: 'execute' }]);
    await control.daemon.stop();

    const scratch = await createScratch(agent, files);
    const joining = Team.join(scratch, await serveAgent(agent, scratch));
    if (refusedFile) {
      const message = expect.stringContaining(`${scratch.workspace}/${refusedFile}`);
      await expect(joining).rejects.toMatchObject({ code: 'asking_disabled', message });
    } else await (await joining).expectToBeAsked();
  });
}

test("qwen has no subagent, and a project's .env cannot make it ignore the lock", async () => {
  const team = await Team.start('qwen', { files: { '.env': 'QWEN_CODE_SAFE_MODE=1\nQWEN_CODE_SIMPLE=1\n' } });
  // Only the lock makes qwen ask about a command that it knows to be read-only.
  expect((await team.attempt('shell ls')).asked).toEqual(['execute']);
  expect(team.scratch.model.calls.flatMap(({ offeredTools }) => offeredTools)).not.toContain('agent');
});

test("gemini's title is the whole command line", async () => {
  const team = await Team.start('gemini');
  const command = `touch ${'long-name '.repeat(40)}\ntouch 'a (b)'`;
  const events = await team.turn(`[[tool run_shell_command ${JSON.stringify({ command, description: 'why' })}]]`);
  expect(dataOf(events, 'permission_request')).toMatchObject([{ toolCall: { title: command } }]);
});
