export const PRESET_NAMES = ['claude', 'codex', 'gemini', 'qwen', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export interface Preset {
  name: PresetName;
  command: readonly string[];
  install: string;
  login: string;
  askingMode: string;
  /** Only modes in which nothing is written or run unasked. */
  planningModes: readonly string[];
  /** Workspace-relative files and folders that hold the agent's permissions. No rule may allow editing them. */
  permissionFiles: readonly string[];
  /** Whether the title of an `execute` tool call is exactly its command line. */
  titleIsCommand: boolean;
}

export const PRESETS: Record<PresetName, Preset> = {
  claude: {
    name: 'claude',
    command: ['claude-agent-acp'],
    install: 'npm install -g @agentclientprotocol/claude-agent-acp',
    login: 'Set ANTHROPIC_API_KEY, or log in with Claude Code.',
    askingMode: 'default',
    planningModes: [],
    permissionFiles: ['.claude', '.mcp.json'],
    titleIsCommand: false,
  },
  codex: {
    name: 'codex',
    command: ['codex-acp'],
    install: 'npm install -g @agentclientprotocol/codex-acp',
    login: 'Run `codex login`.',
    askingMode: 'read-only',
    planningModes: [],
    permissionFiles: ['.codex'],
    titleIsCommand: false,
  },
  gemini: {
    name: 'gemini',
    command: ['gemini', '--acp'],
    install: 'npm install -g @google/gemini-cli',
    login: 'Run `gemini` once and sign in.',
    askingMode: 'default',
    planningModes: [],
    permissionFiles: ['.gemini'],
    titleIsCommand: true,
  },
  qwen: {
    name: 'qwen',
    command: ['qwen', '--acp'],
    install: 'npm install -g @qwen-code/qwen-code',
    login: 'Run `qwen` once and sign in.',
    askingMode: 'default',
    planningModes: [],
    permissionFiles: ['.qwen'],
    titleIsCommand: false,
  },
  opencode: {
    name: 'opencode',
    command: ['opencode', 'acp'],
    install: 'npm install -g opencode-ai',
    login: 'Run `opencode auth login`.',
    askingMode: 'build',
    planningModes: [],
    permissionFiles: ['opencode.json', 'opencode.jsonc', '.opencode'],
    titleIsCommand: false,
  },
};
