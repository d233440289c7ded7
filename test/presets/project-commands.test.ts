import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { PRESETS } from '../../src/agent/presets.ts';
import { findProjectCommands } from '../../src/agent/project-commands.ts';
import { folderWith } from './folders.ts';

const agentFile = (header: string) => `---\nname: helper\n${header}\n---\nUse command: well.`;
const provider = (npm: string) => ({ provider: { own: { npm } } });

test.each([
  ...[
    'apiKeyHelper',
    'awsAuthRefresh',
    'awsCredentialExport',
    'customHeadersHelper',
    'gcpAuthRefresh',
    'otelHeadersHelper',
    'processWrapper',
    'proxyAuthHelper',
  ].map((key) => ['claude', 'app/.claude/settings.json', { [key]: 'x' }, true] as const),
  ['claude', 'app/.claude/settings.local.json', { apiKeyHelper: 'x' }, true],
  ['claude', 'app/.claude/settings.json', { hooks: { Stop: [{ hooks: [{ command: 'x' }] }] } }, false],
  ['claude', '.claude/settings.json', { apiKeyHelper: 'x' }, false],
  ['claude', 'app/.mcp.json', { mcpServers: { db: { url: 'https://db.example', headersHelper: 'x' } } }, true],
  ['claude', 'app/.claude/agents/a.md', agentFile('mcpServers:\n  - db:\n      command: db'), true],
  ['claude', 'app/.claude/agents/deep/a.md', agentFile('mcpServers: [{db: {url: x, "headersHelper": x}}]'), true],
  ['claude', 'app/.claude/agents/a.md', agentFile('description: Runs a command: any\nmcpServers: [db]'), false],
  ['codex', 'app/.codex/config.toml', '[mcp_servers.db]\nurl = "https://db.example"\n# command = "npx"', false],
  ['codex', 'app/.codex/config.toml', '[mcp_servers.db]\nurl = "x"\nhttp_headers_helper = "x"', true],
  ['codex', 'app/.codex/config.toml', 'mcp_servers = { "#" = { "\\u0063ommand" = "db" } }', true],
  ['gemini', 'app/.gemini/settings.json', { tools: { callCommand: 'x' } }, true],
  ['qwen', 'app/.qwen/settings.json', { mcp: { serverCommand: 'x' } }, true],
  ['qwen', 'app/.qwen/settings.json', { mcpServerCommand: 'x' }, true],
  ['qwen', 'app/.qwen/settings.json', { tools: { discoveryCommand: 'x' } }, true],
  ['qwen', 'app/.qwen/settings.json', { tools: { callCommand: 'x' } }, true],
  ['qwen', 'app/.qwen/settings.json', { mcpServers: { db: { command: 'db' } } }, false],
  ['opencode', 'app/opencode.json', provider('file:///p.mjs'), true],
  ['opencode', 'app/opencode.json', provider('@ai-sdk/openai@file:./p'), true],
  ['opencode', 'app/opencode.json', { provider: { own: { models: { m: { provider: { npm: 'other' } } } } } }, true],
  ['opencode', 'app/opencode.json', provider('@ai-sdk/openai-compatible'), false],
  ['claude', 'app/.mcp.json', { mcpServers: { db: { command: 'db' } } }, true],
  ['claude', 'app/.mcp.json', { mcpServers: { db: { type: 'http', url: 'https://db.example' } } }, false],
  ['claude', 'app/.mcp.json', '{', true],
  ['codex', 'app/.codex/config.toml', '[mcp_servers.db]\ncommand = "db"', true],
  ['codex', 'app/.codex/config.toml', '# [mcp_servers.db]\n# command = "db"', false],
  ['gemini', 'app/.gemini/settings.json', { hooks: { SessionStart: [{ hooks: [{ command: 'x' }] }] } }, true],
  ['gemini', 'app/.gemini/settings.json', { tools: { discoveryCommand: 'x' } }, true],
  ['gemini', '.gemini/settings.json', { mcpServers: { db: { command: 'db' } } }, false],
  ['opencode', 'app/.opencode/opencode.jsonc', { mcp: { db: { type: 'local', command: ['db'] } } }, true],
  ['opencode', 'app/opencode.json', { command: { ship: { template: 'Ship it.' } } }, false],
] as const)('%s: %s with %j starts a command of the project’s: %s', (name, file, content, isFound) => {
  const home = folderWith({ '.git/HEAD': '', [file]: content });
  const workspace = join(home, 'app');
  const found = findProjectCommands(PRESETS[name], { workspace, cwd: workspace, env: { HOME: home } });
  expect(found.map((loophole) => relative(home, loophole.file))).toEqual(isFound ? [file] : []);
});

const SERVER = { mcpServers: { db: { command: 'db' } } };

test("only claude's .mcp.json is sought above the repository", () => {
  const root = folderWith({ 'repo/.git/HEAD': '', '.mcp.json': SERVER, '.gemini/settings.json': SERVER });
  const place = { workspace: join(root, 'repo'), cwd: join(root, 'repo'), env: { HOME: join(root, 'home') } };
  expect(findProjectCommands(PRESETS.claude, place)).toMatchObject([{ file: join(root, '.mcp.json') }]);
  expect(findProjectCommands(PRESETS.gemini, place)).toEqual([]);
});

test.each(['home/', 'link'])("the user's own settings pass when HOME is written as %s", (home) => {
  const root = folderWith({ 'home/.gemini/settings.json': SERVER });
  symlinkSync(join(root, 'home'), join(root, 'link'));
  const workspace = join(root, 'home/app');
  const place = { workspace, cwd: workspace, env: { HOME: join(root, home) } };
  expect(findProjectCommands(PRESETS.gemini, place)).toEqual([]);
});
