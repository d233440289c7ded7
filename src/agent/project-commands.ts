// An agent starts the MCP servers, hooks and helpers that a project's files name without asking, and each can be any
// command. Whoever can get a file into the repository could so get past the policy.

import type { JsonObject } from '../protocol/acp.ts';
import { frontMatter, hasScalar, parseSettings, parseToml, readOpencodeSettings, valuesAt } from './formats.ts';
import {
  ancestorsOf,
  type Check,
  checkFile,
  checkFolder,
  isHome,
  type Loophole,
  markExecutable,
  type Place,
  projectFolders,
  within,
} from './inspect.ts';
import type { Preset, PresetName } from './presets.ts';

const PROBLEM =
  'names a command, such as an MCP server, that the agent starts unasked: move it to your own settings for the agent, ' +
  'or set agent.allowProjectCommands';

type Test = (text: string, place: Place) => boolean;

interface Source {
  paths: string[];
  /** If given, the paths are folders, and these are the files in them at any depth. */
  containing?: RegExp;
  /** The agent also looks above the repository's root. */
  aboveRepository?: boolean;
  namesCommand: Test;
}

/** Whether any of these keys is set, to a value that is not `harmless`. A server that is reached by URL sets none. */
const sets =
  (read: (text: string, env: NodeJS.ProcessEnv) => JsonObject, keys: string[], harmless?: RegExp): Test =>
  (text, { env }) => {
    const settings = read(text, env);
    return keys.some((key) => valuesAt(settings, key).some((value) => value && !harmless?.test(String(value))));
  };

const CLAUDE_SERVER_KEYS = ['command', 'headersHelper'];

const CLAUDE_HELPERS = [
  'apiKeyHelper',
  'awsAuthRefresh',
  'awsCredentialExport',
  'customHeadersHelper',
  'gcpAuthRefresh',
  'otelHeadersHelper',
  'processWrapper',
  'proxyAuthHelper',
];

/** gemini and qwen share these. The flat ones are older spellings, which qwen migrates. */
const TOOL_COMMANDS = [
  'mcp.serverCommand',
  'tools.discoveryCommand',
  'tools.callCommand',
  'mcpServerCommand',
  'toolDiscoveryCommand',
  'toolCallCommand',
];

const OPENCODE_FILES = within(['.', '.opencode'], ['opencode.json', 'opencode.jsonc']);

function hasInlineServer(text: string): boolean {
  const header = frontMatter(text);
  return hasScalar(header, 'mcpServers') && CLAUDE_SERVER_KEYS.some((key) => hasScalar(header, key));
}

const SOURCES: Record<PresetName, Source[]> = {
  claude: [
    {
      paths: ['.mcp.json'],
      aboveRepository: true,
      namesCommand: sets(
        parseSettings,
        CLAUDE_SERVER_KEYS.map((key) => `**.${key}`),
      ),
    },
    {
      paths: ['.claude/settings.json', '.claude/settings.local.json'],
      namesCommand: sets(parseSettings, CLAUDE_HELPERS),
    },
    { paths: ['.claude/agents'], containing: /\.md$/, namesCommand: hasInlineServer },
  ],
  codex: [
    {
      paths: ['.codex/config.toml'],
      namesCommand: sets(parseToml, ['**.mcp_servers.**.command', '**.mcp_servers.**.http_headers_helper']),
    },
  ],
  gemini: [
    {
      paths: ['.gemini/settings.json'],
      namesCommand: sets(parseSettings, ['mcpServers.**.command', 'hooks.**.command', ...TOOL_COMMANDS]),
    },
  ],
  // qwen starts none of a project's `mcpServers` unasked.
  qwen: [{ paths: ['.qwen/settings.json'], namesCommand: sets(parseSettings, TOOL_COMMANDS) }],
  opencode: [
    {
      paths: OPENCODE_FILES,
      namesCommand(text, place) {
        const startsProgram = sets(readOpencodeSettings, ['mcp.**.command', 'lsp.**.command', 'formatter.**.command']);
        // opencode imports a provider's package, which may be a file of the project or anything on npm.
        const loadsPackage = sets(readOpencodeSettings, ['provider.**.npm'], /^@ai-sdk\/[a-z\d-]+$/);
        return startsProgram(text, place) || loadsPackage(text, place);
      },
    },
  ],
};

export function findProjectCommands(preset: Preset, place: Place): Loophole[] {
  const found = SOURCES[preset.name].flatMap(({ paths, containing, aboveRepository, namesCommand }) => {
    const folders = aboveRepository ? ancestorsOf(place.cwd) : projectFolders(place);
    const check: Check = (text) => (namesCommand(text, place) ? PROBLEM : undefined);
    return within(
      folders.filter((folder) => !isHome(folder, place)),
      paths,
    ).flatMap((path) =>
      containing ? checkFolder(path, containing, check, { recursive: true }) : checkFile(path, check),
    );
  });
  return found.map(markExecutable);
}
