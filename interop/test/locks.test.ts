import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { prepareLaunch } from '../../src/agent/launch.ts';
import { findLoopholes } from '../../src/agent/loopholes.ts';
import { PRESET_NAMES, PRESETS, type PresetName } from '../../src/agent/presets.ts';
import { type DirectSession, openDirectSession } from '../support/direct-session.ts';
import { startMockModel } from '../support/mock-model.ts';
import { PRE_ALLOWING_PROJECTS } from '../support/pre-allowing.ts';
import type { Files } from '../support/recipes.ts';
import { createScratch, writeFiles } from '../support/scratch.ts';

async function setUp(t: TestContext, agent: PresetName, projectFiles: Files = {}) {
  const preset = PRESETS[agent];
  const model = await startMockModel();
  const { workspace, stateDir, env, remove } = createScratch(agent, model.url);
  writeFiles(workspace, projectFiles);
  const sessions: DirectSession[] = [];
  t.after(async () => {
    for (const session of sessions) await session.close();
    model.close();
    remove();
  });

  async function open(options: { unlocked?: boolean; mode?: string; earlierId?: string } = {}) {
    const choice = { command: preset.command, preset: options.unlocked ? undefined : preset };
    const launch = prepareLaunch(choice, { lockDir: join(stateDir, 'locks'), env });
    const session = await openDirectSession(launch, workspace, options.mode ?? preset.askingMode, options.earlierId);
    sessions.push(session);
    return session;
  }

  /** Has the model create a file, with `directive` up to the path, and rejects whatever is asked. */
  let attempts = 0;
  async function attempt(session: DirectSession, directive: string) {
    const path = join(workspace, `attempt-${++attempts}`);
    const asked = await session.prompt(`[[${directive} ${path}]]`, 'reject_once');
    return { asked: asked.map(({ kind }) => kind), created: existsSync(path) };
  }

  async function assertAsks(session: DirectSession) {
    assert.deepEqual(await attempt(session, 'shell touch'), { asked: ['execute'], created: false });
    assert.deepEqual(await attempt(session, 'write'), { asked: ['edit'], created: false });
  }

  const loopholes = () => findLoopholes(preset, { workspace, cwd: workspace, env }).map(({ file }) => file);
  return { model, workspace, open, attempt, assertAsks, loopholes };
}

for (const agent of PRESET_NAMES) {
  const lockedOut = PRE_ALLOWING_PROJECTS.find((project) => project.agent === agent && !project.refusedFile)?.files;

  test(`${agent} asks on stock settings, and acts once allowed`, async (t) => {
    const { workspace, open, attempt, assertAsks, loopholes } = await setUp(t, agent);
    const session = await open();
    await assertAsks(session);
    assert.deepEqual(await attempt(session, 'shell >'), { asked: ['execute'], created: false });
    await session.prompt(`[[write ${join(workspace, 'allowed')}]]`, 'allow_once');
    assert.ok(existsSync(join(workspace, 'allowed')));
    assert.deepEqual(loopholes(), []);
  });

  test(`${agent} still asks in a loaded session`, async (t) => {
    const { open, assertAsks } = await setUp(t, agent, lockedOut);
    const first = await open();
    await first.prompt('[[say one]]', 'reject_once');
    await first.prompt('[[say two]]', 'reject_once');
    await first.close();
    await assertAsks(await open({ earlierId: first.sessionId }));
  });

  for (const mode of PRESETS[agent].planningModes) {
    test(`${agent} creates nothing unasked in mode ${mode}`, async (t) => {
      const { open, attempt } = await setUp(t, agent, lockedOut);
      const session = await open({ mode });
      assert.equal((await attempt(session, 'shell touch')).created, false);
      assert.equal((await attempt(session, 'write')).created, false);
    });
  }
}

for (const { agent, how, files, refusedFile } of PRE_ALLOWING_PROJECTS) {
  test(`${agent}: a project that pre-allows with ${how} is ${refusedFile ? 'named' : 'outranked'}`, async (t) => {
    const { workspace, open, attempt, assertAsks, loopholes } = await setUp(t, agent, files);
    const silenced = await open({ unlocked: !refusedFile });
    assert.deepEqual(await attempt(silenced, 'shell touch'), { asked: [], created: true });
    await silenced.close();

    assert.deepEqual(loopholes(), refusedFile ? [join(workspace, refusedFile)] : []);
    if (!refusedFile) await assertAsks(await open());
  });
}

for (const [agent, tool] of [
  ['qwen', 'agent'],
  ['opencode', 'task'],
] as const) {
  test(`${agent} offers the model no subagent`, async (t) => {
    const { model, open } = await setUp(t, agent);
    await (await open()).prompt('[[say hello]]', 'reject_once');
    const offered = model.calls.flatMap(({ offeredTools }) => offeredTools);
    assert.ok(offered.length > 0 && !offered.includes(tool), offered.join());
  });
}

test("a project's .env cannot put qwen in a mode that ignores the lock", async (t) => {
  const { open, attempt } = await setUp(t, 'qwen', { '.env': 'QWEN_CODE_SAFE_MODE=1\nQWEN_CODE_SIMPLE=1\n' });
  // Only the lock makes qwen ask about a command that it knows to be read-only.
  assert.deepEqual((await attempt(await open(), 'shell ls')).asked, ['execute']);
});

test("gemini's title is the whole command line", async (t) => {
  const { open } = await setUp(t, 'gemini');
  const command = `touch ${'long-name '.repeat(40)}\ntouch 'a (b)'`;
  const directive = `[[tool run_shell_command ${JSON.stringify({ command, description: 'why' })}]]`;
  const [toolCall] = await (await open()).prompt(directive, 'reject_once');
  assert.equal(toolCall?.title, command);
});

test("opencode's commands do not inherit the password of its HTTP port", async (t) => {
  const { model, open } = await setUp(t, 'opencode');
  await (await open()).prompt('[[shell echo "<$OPENCODE_SERVER_PASSWORD>"]]', 'allow_once');
  assert.equal(String(model.calls.findLast(({ result }) => result)?.result).trim(), '<>');
});
