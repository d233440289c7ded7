import { afterEach, expect, test, vi } from 'vitest';
import { chooseAgent } from '../../src/agent/launch.ts';
import { PRESET_NAMES, PRESETS } from '../../src/agent/presets.ts';
import { folderWith } from './folders.ts';

afterEach(() => vi.unstubAllEnvs());

const install = (...programs: string[]) =>
  vi.stubEnv('PATH', folderWith(Object.fromEntries(programs.map((name) => [name, '']))));
const notChosen = (text: string) =>
  expect.objectContaining({ code: 'agent_not_chosen', message: expect.stringContaining(text) });

test.each(PRESET_NAMES)('%s is found by its name and by its own command', (name) => {
  const choice = { command: PRESETS[name].command, preset: PRESETS[name] };
  expect(chooseAgent({ name, command: [] })).toEqual(choice);
  expect(chooseAgent({ command: choice.command })).toEqual(choice);
});

test.each([
  ['/usr/local/bin/qwen --model x --acp', 'qwen'],
  ['C:\\npm\\gemini.cmd --experimental-acp', 'gemini'],
  ['npx -y @agentclientprotocol/claude-agent-acp@0.117.1', 'claude'],
  ['npx @google/gemini-cli --acp', 'gemini'],
  ['npx opencode-ai@latest acp', 'opencode'],
  ['node /lib/node_modules/@qwen-code/qwen-code/cli.js --acp', 'qwen'],
  ['node node_modules/@agentclientprotocol/codex-acp/dist/index.js', 'codex'],
  ['sudo -u qwen gemini --acp', 'gemini'],
  ['bwrap --bind /opt/codex-acp /opt/codex-acp -- opencode acp', 'opencode'],
  ['sudo -u opencode my-agent', undefined],
  ['my-agent --model gemini', undefined],
  ['node /home/qwen/agent.js --acp', undefined],
  ['not-qwen --acp', undefined],
])('`%s` gets the preset %s', (line, name) => {
  const command = line.split(' ');
  const choice = chooseAgent({ command });
  expect(choice.command).toEqual(command);
  expect(choice.preset?.name).toBe(name);
});

test('a name gives its preset to any command', () => {
  const command = ['./wrapper', 'gemini', '--acp'];
  expect(chooseAgent({ name: 'qwen', command })).toEqual({ command, preset: PRESETS.qwen });
});

test.each(['cursor', 'constructor', ''])('the name "%s" is refused with the valid ones', (name) => {
  expect(() => chooseAgent({ name, command: ['x'] })).toThrow(notChosen(PRESET_NAMES.join('|')));
});

test('the only installed agent is chosen', () => {
  install('codex-acp', 'claude');
  expect(chooseAgent({}).preset).toBe(PRESETS.codex);
});

test('several installed agents are listed', () => {
  install('qwen', 'gemini');
  expect(() => chooseAgent({})).toThrow(notChosen(':\n  --agent gemini\n  --agent qwen\nOr'));
});

test.each(PRESET_NAMES)('with none installed, the error says how to install %s', (name) => {
  install();
  expect(() => chooseAgent({})).toThrow(notChosen(PRESETS[name].install));
});
