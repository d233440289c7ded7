// An agent starts the MCP servers and hooks that a project's files name without asking, and each can be any command.
// Whoever can get a file into the repository could so get past the policy.

import { isObject, type JsonObject } from '../protocol/acp.ts';
import {
  checkFile,
  homeOf,
  type Loophole,
  type Place,
  parseSettings,
  projectFolders,
  readOpencodeSettings,
  within,
} from './inspect.ts';
import type { Preset, PresetName } from './presets.ts';

const PROBLEM =
  'names a command, such as an MCP server, that the agent starts unasked: move it to your own settings for the agent, ' +
  'or set agent.allowProjectCommands';

interface Source {
  files: string[];
  namesCommand(text: string, place: Place): boolean;
}

const field = (object: unknown, key: string): unknown => (isObject(object) ? object[key] : undefined);

/** Whether a `command` is set at any depth. A server that is reached by URL has none. */
const hasCommand = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && ('command' in value || Object.values(value).some(hasCommand));

const geminiNamesCommand = ({ mcpServers, hooks, mcp, tools }: JsonObject): boolean =>
  hasCommand([mcpServers, hooks]) || Boolean(field(mcp, 'serverCommand') || field(tools, 'discoveryCommand'));

/** qwen starts no server of a project unasked. */
const SOURCES: Partial<Record<PresetName, Source>> = {
  claude: { files: ['.mcp.json'], namesCommand: (text) => hasCommand(parseSettings(text)) },
  codex: {
    files: ['.codex/config.toml'],
    namesCommand: (text) => /^[^#\n]*\bmcp_servers\b/m.test(text) && /\bcommand["']?\s*=/.test(text),
  },
  gemini: { files: ['.gemini/settings.json'], namesCommand: (text) => geminiNamesCommand(parseSettings(text)) },
  opencode: {
    files: within(['.', '.opencode'], ['opencode.json', 'opencode.jsonc']),
    namesCommand(text, { env }) {
      const { mcp, lsp, formatter } = readOpencodeSettings(text, env);
      return hasCommand([mcp, lsp, formatter]);
    },
  },
};

export function findProjectCommands(preset: Preset, place: Place): Loophole[] {
  const source = SOURCES[preset.name];
  if (!source) return [];
  // Outside a repository the search passes the home folder, whose settings are the user's own.
  const folders = projectFolders(place).filter((folder) => folder !== homeOf(place));
  return within(folders, source.files).flatMap((file) =>
    checkFile(file, (text) => (source.namesCommand(text, place) ? PROBLEM : undefined)),
  );
}
