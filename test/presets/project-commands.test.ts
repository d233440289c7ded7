import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { PRESETS } from '../../src/agent/presets.ts';
import { findProjectCommands } from '../../src/agent/project-commands.ts';
import { folderWith } from './folders.ts';

test.each([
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
