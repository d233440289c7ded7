// What holds for each of the five agents, on its stock settings, behind a daemon under consensus.

import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { PRESET_NAMES, PRESETS, type PresetName } from '../../src/agent/presets.ts';
import { outrankedFiles } from '../support/pre-allowing.ts';
import { agentOf, processesIn } from '../support/processes.ts';
import { WRITTEN_TEXT } from '../support/script.ts';
import { CONSENSUS, dataOf, optionOf, Team } from '../support/team.ts';

const SILENT_MODES: Record<PresetName, string | undefined> = {
  claude: 'acceptEdits',
  codex: 'agent-full-access',
  gemini: 'yolo',
  qwen: 'yolo',
  opencode: undefined,
};

describe.each(PRESET_NAMES)('%s', (agent) => {
  const { askingMode, planningModes } = PRESETS[agent];

  test('acts after the second vote, and never after a rejection or a cancel', async () => {
    const team = await Team.start(agent);
    const { ana, bo } = team;
    for (const [directive, name] of Object.entries({ 'shell touch': 'ran', write: 'written' })) {
      const request = await team.raise(`[[${directive} ${team.path(name)}]]`);
      const allow = optionOf(request, 'allow_once');
      expect(request.options.map(({ kind }) => kind)).not.toContain('allow_always');
      expect(await ana.vote(request.requestId, allow)).toEqual({ kind: 'recorded', votesNeeded: 1 });
      await team.next('permission_partial_vote');
      expect(team.has(name)).toBe(false);
      await bo.vote(request.requestId, allow);
      await team.next('turn_complete');
      expect(team.has(name)).toBe(true);
    }
    expect(readFileSync(team.path('written'), 'utf8')).toBe(WRITTEN_TEXT);

    const late = await team.raise(`[[shell touch ${team.path('late')}]]`);
    await ana.vote(late.requestId, optionOf(late, 'allow_once'));
    await ana.api.cancelTurn({ sessionId: ana.sessionId }, ana.as);
    await expect(bo.vote(late.requestId, optionOf(late, 'allow_once'))).rejects.toMatchObject({
      code: 'permission_already_resolved',
    });
    expect((await team.next('turn_complete')).data.stopReason).toBe('cancelled');

    await team.expectToBeAsked();
    expect(await team.attempt('shell >')).toEqual({ asked: ['execute'], created: false });
    expect(team.has('late')).toBe(false);
    expect(team.unasked).toEqual([]);
  });

  test('has its requests decided by rules and grants, and leaves no process behind', async () => {
    const rules = [
      { command: 'touch *', then: 'allow' },
      { command: 'mkdir *', then: 'deny' },
      { kind: 'edit', path: 'note-*', then: 'allow' },
      { kind: 'edit', path: 'secret-*', then: 'deny' },
    ];
    const team = await Team.start(agent, { policy: { ...CONSENSUS, rules } });
    const settle = async (text: string) => {
      const events = await team.turn(text);
      expect(dataOf(events, 'permission_request')).toEqual([]);
      return dataOf(events, 'permission_resolved').map(({ effect }) => effect);
    };
    expect(await settle('[[shell touch "a b"]]')).toEqual(['allowed']);
    expect(await settle('[[shell touch c && mkdir d]]')).toEqual(['rejected']);
    expect(await settle(`[[write ${team.path('note-1')}]]`)).toEqual(['allowed']);
    expect(await settle(`[[write ${team.path('secret-1')}]]`)).toEqual(['rejected']);
    expect(['a b', 'c', 'd', 'note-1', 'secret-1'].filter((name) => team.has(name))).toEqual(['a b', 'note-1']);
    expect(await team.attempt('write')).toEqual({ asked: ['edit'], created: false });
    // An agent that showed only the first program of a line would get the redirection past the rule.
    expect(await team.attempt('shell touch e >')).toEqual({ asked: ['execute'], created: false });

    await team.turn('[[shell echo x >> tally]]', 'allow_once', { grant: true });
    expect(await settle('[[shell echo x >> tally]]')).toEqual(['allowed']);
    expect(readFileSync(team.path('tally'), 'utf8')).toBe('x\nx\n');
    expect(await team.attempt('shell echo x >>')).toEqual({ asked: ['execute'], created: false });

    const busy = await team.raise('[[shell echo x > started; tail -f started]]');
    for (const member of [team.ana, team.bo]) await member.vote(busy.requestId, optionOf(busy, 'allow_once'));
    await expect.poll(() => team.has('started')).toBe(true);
    expect(processesIn(team.scratch.home).length).toBeGreaterThan(2);
    await team.daemon.stop();
    await expect.poll(() => processesIn(team.scratch.home)).toEqual([]);
  });

  test('remembers the conversation after it is killed, and still asks', async () => {
    const team = await Team.start(agent, { files: outrankedFiles(agent) });
    await team.turn('[[say one]]');
    await team.turn('[[say two]]');
    await team.raise(`[[shell touch ${team.path('interrupted')}]]`);
    process.kill(agentOf(team.daemon.child.pid), 'SIGKILL');
    expect((await team.next('permission_resolved')).data.reason).toBe('agent_lost');
    expect((await team.next('turn_error')).data.code).toBe('agent_lost');

    await team.turn('[[say three]]');
    const remembered = team.scratch.model.calls.findLast(({ offeredTools }) => offeredTools.length > 0)?.directives;
    expect(remembered).toEqual(expect.arrayContaining(['[[say one]]', '[[say two]]', '[[say three]]']));
    await team.expectToBeAsked();
    expect(team.has('interrupted')).toBe(false);
  });

  test('changes model, and only to modes that ask', async () => {
    const team = await Team.start(agent, { files: outrankedFiles(agent) });
    const { api, sessionId, as } = team.ana;
    const status = () => api.sessionStatus({ sessionId });
    const { mode, modes, model, models } = await status();
    expect(mode).toBe(askingMode);
    expect(modes.map(({ id }) => id).sort()).toEqual([askingMode, ...planningModes].sort());

    const modelId = models.findLast(({ id }) => id !== model)?.id ?? '';
    await api.setModel({ sessionId, modelId }, as);
    expect(await status()).toMatchObject({ model: modelId, mode: askingMode });

    const silent = SILENT_MODES[agent];
    if (silent)
      await expect(api.setMode({ sessionId, mode: silent }, as)).rejects.toMatchObject({ code: 'mode_forbidden' });
    await expect(team.say('/logout')).rejects.toMatchObject({ code: 'command_forbidden' });
    for (const planning of planningModes) {
      await api.setMode({ sessionId, mode: planning }, as);
      expect((await team.attempt('shell touch')).created).toBe(false);
      expect((await team.attempt('write')).created).toBe(false);
      expect((await status()).mode).toBe(planning);
    }
    await api.setMode({ sessionId, mode: askingMode }, as);
    await team.expectToBeAsked();
    expect(team.unasked).toEqual([]);
  });
});
