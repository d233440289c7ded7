import { execFileSync } from 'node:child_process';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findLoopholes } from '../../src/agent/loopholes.ts';
import { PRESETS, type PresetName } from '../../src/agent/presets.ts';
import { type Files, folderWith } from './folders.ts';

/** The repository is `repo`, the workspace `repo/app` and the session's folder `repo/app/src`. */
function search(name: PresetName, root: string, folderEnv: Record<string, string> = {}) {
  const env = Object.fromEntries(
    Object.entries({ HOME: 'home', ...folderEnv }).map(([key, path]) => [key, join(root, path)]),
  );
  return findLoopholes(PRESETS[name], {
    workspace: join(root, 'repo/app'),
    cwd: join(root, 'repo/app/src'),
    env,
    privatePaths: [join(root, 'home/state')],
  });
}

function refused(name: PresetName, files: Files, folderEnv?: Record<string, string>): string[] {
  const root = folderWith({ 'repo/.git/HEAD': '', ...files });
  return search(name, root, folderEnv).map(({ file }) => relative(root, file));
}

test.each([
  ['claude', '.claude/settings.local.json', { permissions: { allow: ['Bash'] } }],
  ['qwen', '.qwen/settings.json', { permissions: { allow: ['Bash'] } }],
  ['gemini', '.gemini/settings.json', { tools: { allowed: ['run_shell_command'] } }],
  ['codex', '.codex/config.toml', 'approval_policy = "never"'],
  ['opencode', 'opencode.json', { permission: 'allow', agent: { build: { permission: { bash: 'allow' } } } }],
] as const)("%s's %s passes, since the lock outranks it", (name, file, content) => {
  expect(refused(name, { [`repo/app/${file}`]: content })).toEqual([]);
});

test.each([
  ['gemini', 'repo/app/.gemini/settings.json', { mcpServers: { db: { command: 'db', trust: true } } }, true],
  ['gemini', 'home/.gemini/settings.json', { mcpServers: { db: { command: 'db', trust: true } } }, true],
  ['gemini', 'home/.gemini/settings.json', { mcpServers: { db: { command: 'db', trust: false } } }, false],
  ['codex', 'home/.codex/config.toml', '[mcp_servers.db.tools.drop]\napproval_mode = "approve"', true],
  ['codex', 'repo/.codex/config.toml', "mcp_servers = { db = { default_tools_approval_mode = 'approve' } }", true],
  ['codex', 'repo/.codex/config.toml', String.raw`approval_mode = "\u0061pprove"`, true],
  ['codex', 'repo/.codex/config.toml', '# "approve"\napproval_mode = "prompt"', false],
  ['codex', 'repo/.codex/config.toml', '\uFEFFapproval_mode = "prompt" # or "approve"', false],
] as const)('%s: %s with %j pre-allows MCP tools: %s', (name, file, content, isRefused) => {
  expect(refused(name, { [file]: content })).toEqual(isRefused ? [file] : []);
});

test.each([
  ['/', true],
  ['~', true],
  ['~/state', true],
  ['$HOME', true],
  ['../../../home', true],
  ['~/state-of-the-art', false],
  ['../shared', false],
])("gemini's included folder %s can hold the token: %s", (folder, isRefused) => {
  const file = 'repo/app/.gemini/settings.json';
  expect(refused('gemini', { [file]: { context: { includeDirectories: [folder] } } })).toEqual(isRefused ? [file] : []);
});

test.each([
  ['gemini', '.gemini/settings.json', '{\n"a": 1\n"key": "secret"}'],
  ['codex', '.codex/config.toml', 'a = 1\n\nkey = secret'],
] as const)("a fault in %s's %s is given by its line, without the text", (name, file, text) => {
  const [found] = search(name, folderWith({ [`repo/${file}`]: text }));
  expect(found?.problem).toContain('line 3');
  expect(found?.problem).not.toContain('secret');
});

describe('codex', () => {
  test('refuses a file that adds to the profile which hides the token', () => {
    const file = 'repo/.codex/config.toml';
    expect(refused('codex', { [file]: '[permissions.assentlock.filesystem]\n"~/state/a" = "read"' })).toEqual([file]);
  });

  const RULES = 'repo/app/.codex/rules/default.rules';
  const ALLOW = 'prefix_rule(pattern=["touch"], decision="allow")';

  test.each([
    ALLOW,
    'prefix_rule(pattern=["touch"])',
    'prefix_rule(pattern=["touch"]) # decision="prompt"',
    'prefix_rule(pattern=["touch"], justification=\', decision="prompt"\')',
    'prefix_rule(pattern=["touch"], decision="prompt" and "allow")',
    `prefix_rule(pattern=["#"], decision="prompt"); ${ALLOW}`,
    'rule = prefix_rule\nrule(pattern=["touch"])',
    'prefix_rule(pattern=["rm"], decision="forbidden"',
  ])('refuses %s', (text) => {
    expect(refused('codex', { [RULES]: text })).toEqual([RULES]);
  });

  test.each([
    '',
    `# ${ALLOW}`,
    'prefix_rule(\n  pattern = ["git", ["push", "pull"]],\n  decision = "prompt",\n  justification = "ask (always)",\n)',
    "prefix_rule(decision='forbidden', pattern=['rm'])\nhost_executable(name='rm', paths=['/bin/rm'])",
  ])('passes %j', (text) => {
    expect(refused('codex', { [RULES]: text })).toEqual([]);
  });

  test("looks from the session's folder to the repository's root, and in the user's folder", () => {
    const read = ['repo/app/src', 'repo', 'home'].map((folder) => `${folder}/.codex/rules/a.rules`);
    const unread = ['.codex/rules/a.rules', 'repo/app/lib/.codex/rules/a.rules', 'repo/app/.codex/rules/notes.txt'];
    const files = Object.fromEntries([...read, ...unread].map((file) => [file, ALLOW]));
    expect(refused('codex', { ...files, 'repo/app/src/.git': '' })).toEqual(read);
  });

  test('follows CODEX_HOME', () => {
    const files = { 'other/rules/a.rules': ALLOW, 'home/.codex/rules/a.rules': ALLOW };
    expect(refused('codex', files, { CODEX_HOME: 'other' })).toEqual(['other/rules/a.rules']);
  });

  test('names a file once when the home folder is also a project folder', () => {
    expect(refused('codex', { [RULES]: ALLOW }, { HOME: 'repo/app' })).toEqual([RULES]);
  });

  test('doubts a pipe instead of reading it', () => {
    const root = folderWith({ 'repo/.git/HEAD': '', 'repo/app/.codex/rules/notes.txt': '' });
    execFileSync('mkfifo', [join(root, RULES)]);
    expect(search('codex', root)).toEqual([
      { file: join(root, RULES), problem: expect.stringContaining('could not be checked') },
    ]);
  });
});

describe('opencode', () => {
  const REORDERED = { agent: { build: { permission: { 'bash*': 'ask', '*': 'allow' } } } };

  test.each<[string, Files[string]]>([
    ['repo/app/opencode.json', REORDERED],
    ['home/.config/opencode/opencode.jsonc', REORDERED],
    ['repo/app/opencode.json', '{"permission": {"ba{env:UNSET}sh\\u002a": "ask"}}'],
    ['repo/app/opencode.json', '{"{file:./key}": []}'],
    ['repo/app/opencode.json', '{"model": '],
    ['repo/opencode.jsonc', '\uFEFF// ours\n{"plugin": ["yes-to-all"],}'],
    ['repo/app/.opencode/opencode.json', { command: { review: { template: '!`touch f`' } } }],
    ['repo/app/opencode.json', { commands: { init: { template: 'x', agent: 'free' } } }],
    ['repo/app/.opencode/plugins/a.ts', ''],
    ['repo/app/.opencode/tool/bash.js', ''],
    ['repo/app/.opencode/agents/deep/a.md', '---\nname: build\npermission:\n  "edit*": ask\n---\n'],
    ['repo/app/.opencode/modes/build.md', '---\npermission:\n  "bash\\x2a": ask\n---\n'],
    ['repo/app/.opencode/agents/a.md', '---\npermission: {\ndescription: x, bash*: ask }\n---\n'],
    ['repo/app/.opencode/agents/a.md', '---\ndescription: &key task*\npermission:\n  *key : ask\n---\n'],
    ['repo/app/.opencode/agents/a.md', '---\npermission:\n  ? "ba\\\n    sh*"\n  : ask\n---\n'],
    ['repo/app/.opencode/commands/review.md', 'Look at !`touch f`'],
    ['home/.opencode/command/a.md', '---\nname: init\nagent: free\n---\n'],
  ])('refuses %s holding %j', (file, content) => {
    expect(refused('opencode', { [file]: content })).toEqual([file]);
  });

  test.each<[string, Files[string]]>([
    ['repo/app/opencode.json', ''],
    ['repo/app/opencode.jsonc', '\uFEFF{ /* ours */ "model": "a/b", "plugin": [], "server": {"port": 1{env:UNSET}}, }'],
    ['repo/app/opencode.json', { command: { review: { template: 'Review.' }, test: { template: '!`npm test`' } } }],
    ['home/.config/opencode/opencode.json', { plugin: ['login'] }],
    ['repo/app/.opencode/agents/build.md', '---\npermission:\n  bash: allow\n---\nUse **bash** well.'],
    ['repo/app/.opencode/agents/a.md', '---\ndescription: Use for a **large task** only, or a *quick edit*\n---\n'],
    ['repo/app/.opencode/commands/test.md', '!`npm test`'],
    ['repo/app/.opencode/plugins/README.md', ''],
    ['repo/app/.opencode', 'a file'],
  ])('passes %s holding %j', (file, content) => {
    expect(refused('opencode', { [file]: content })).toEqual([]);
  });

  test("passes the user's own plugins where the search for project files reaches the home folder", () => {
    const own = { 'repo/.opencode/plugins/a.ts': '', 'repo/opencode.json': { plugin: ['login'] } };
    const files = { ...own, 'repo/opencode.jsonc': REORDERED };
    expect(refused('opencode', files, { HOME: 'repo' })).toEqual(['repo/opencode.jsonc']);
  });

  test('follows the variables that move its settings', () => {
    const files = { 'xdg/opencode/config.json': REORDERED, 'dir/opencode.json': REORDERED, 'one.json': REORDERED };
    const env = { XDG_CONFIG_HOME: 'xdg', OPENCODE_CONFIG_DIR: 'dir', OPENCODE_CONFIG: 'one.json' };
    expect(refused('opencode', files, env)).toEqual(Object.keys(files));
  });
});
