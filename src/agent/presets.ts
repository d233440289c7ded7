import type { JsonObject } from '../protocol/acp.ts';

export const PRESET_NAMES = ['claude', 'codex', 'gemini', 'qwen', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export interface Preset {
  name: PresetName;
  command: readonly [program: string, ...args: string[]];
  npmPackage: string;
  install: string;
  /** What to do when the agent needs a login. */
  login: string;
  askingMode: string;
  /** Only modes in which nothing is written or run unasked. */
  planningModes: readonly string[];
  /** Workspace-relative files and folders that hold the agent's permissions. No rule may allow editing them. */
  permissionFiles: readonly string[];
  /** Whether the agent gives a command line only as the title of its tool call. */
  titleIsCommand: boolean;
  /** What the agent takes in place of the `/` of a slash command. */
  otherCommandPrefix?: string;
  locks: Locks;
}

/** Stands for the lock folder's path. */
export const LOCK_DIR = '{lockDir}';

/** A list item or a key with this in it is repeated for each path that holds the daemon's secrets. */
export const PRIVATE_PATH = '{privatePath}';

/** claude and qwen share this syntax, in which a second slash starts an absolute path. */
const READING_PRIVATE_PATHS = [`Read(/${PRIVATE_PATH})`, `Read(/${PRIVATE_PATH}/**)`];

/** What keeps an agent asking whatever its user's and its project's settings say. */
export interface Locks {
  /** Written into the lock folder, by name. */
  files?: Record<string, string>;
  args?: readonly string[];
  env?: Record<string, string>;
  /** Variables that hold JSON. Ours is merged over what the user has put there. */
  jsonEnv?: Record<string, JsonObject>;
  /** Gets a new random value for each process. */
  passwordEnv?: string;
  systemSettings?: SystemSettings;
  sessionMeta?: JsonObject;
}

/** Settings that are merged over a copy of the machine's own system settings, to which the agent is then pointed. */
export interface SystemSettings {
  settings: JsonObject;
  pathEnv: string;
  /** Names the file of system defaults, which the agent otherwise seeks beside the system settings. */
  defaultsPathEnv: string;
  folders: PlatformPaths;
}

export type PlatformPaths = { linux: string } & Partial<Record<NodeJS.Platform, string>>;

const fromNpm = (npmPackage: string) => ({ npmPackage, install: `npm install -g ${npmPackage}` });

const claude: Preset = {
  name: 'claude',
  command: ['claude-agent-acp'],
  ...fromNpm('@agentclientprotocol/claude-agent-acp'),
  login: 'Set ANTHROPIC_API_KEY, or run `claude` and enter /login.',
  askingMode: 'default',
  planningModes: ['plan'],
  permissionFiles: ['.claude', '.mcp.json'],
  titleIsCommand: false,
  locks: {
    sessionMeta: {
      claudeCode: {
        options: {
          // `allowManagedPermissionRulesOnly` would also drop the user's deny rules. An ask rule outranks only allow.
          settings: {
            permissions: {
              ask: ['Bash', 'PowerShell', 'Monitor', 'Edit', 'Write', 'NotebookEdit', 'EnterWorktree', 'mcp__*'],
              deny: READING_PRIVATE_PATHS,
            },
            // A PermissionRequest hook answers in the client's place.
            disableAllHooks: true,
            sandbox: { autoAllowBashIfSandboxed: false },
          },
        },
      },
    },
  },
};

export const CODEX_PROFILE = 'assentlock';

const codex: Preset = {
  name: 'codex',
  command: ['codex-acp'],
  ...fromNpm('@agentclientprotocol/codex-acp'),
  login: 'Set OPENAI_API_KEY, or run `codex login`.',
  askingMode: 'read-only',
  planningModes: [],
  permissionFiles: ['.codex'],
  titleIsCommand: false,
  locks: {
    env: { INITIAL_AGENT_MODE: 'read-only' },
    jsonEnv: {
      CODEX_CONFIG: {
        features: {
          // A PermissionRequest hook answers in the client's place.
          hooks: false,
          // With paths denied, an approved command stays off the network unless the model can ask for that.
          exec_permission_approvals: true,
        },
        // Its sandbox lets commands read any file unasked, the owner token too.
        default_permissions: CODEX_PROFILE,
        permissions: { [CODEX_PROFILE]: { extends: ':read-only', filesystem: { [PRIVATE_PATH]: 'deny' } } },
      },
    },
  },
};

/** The shell gets a rule for each mode because an ask rule would lift plan mode's ban on it. */
export const GEMINI_POLICY = `[[rule]]
toolName = ["write_file", "replace"]
decision = "ask_user"
priority = 999
modes = ["default", "plan"]

[[rule]]
toolName = ["run_shell_command", "mcp_*"]
decision = "ask_user"
priority = 999
modes = ["default"]

[[rule]]
toolName = "run_shell_command"
decision = "deny"
priority = 999
modes = ["plan"]
`;

const gemini: Preset = {
  name: 'gemini',
  command: ['gemini', '--acp'],
  ...fromNpm('@google/gemini-cli'),
  login: 'Set GEMINI_API_KEY, or run `gemini` and sign in.',
  askingMode: 'default',
  planningModes: ['plan'],
  permissionFiles: ['.gemini'],
  titleIsCommand: true,
  otherCommandPrefix: '$',
  locks: {
    // gemini ignores a system settings file unless root owns it, but takes an admin policy from anyone.
    files: { 'gemini-policy.toml': GEMINI_POLICY },
    args: ['--admin-policy', `${LOCK_DIR}/gemini-policy.toml`],
  },
};

const qwen: Preset = {
  name: 'qwen',
  command: ['qwen', '--acp'],
  ...fromNpm('@qwen-code/qwen-code'),
  login: 'Run `qwen` and enter /auth.',
  askingMode: 'default',
  planningModes: ['plan'],
  permissionFiles: ['.qwen', '.mcp.json'],
  titleIsCommand: false,
  locks: {
    // Either mode ignores the system settings, and a project's `.env` could turn it on if it were unset.
    env: { QWEN_CODE_SAFE_MODE: '0', QWEN_CODE_SIMPLE: '0' },
    systemSettings: {
      pathEnv: 'QWEN_CODE_SYSTEM_SETTINGS_PATH',
      defaultsPathEnv: 'QWEN_CODE_SYSTEM_DEFAULTS_PATH',
      folders: {
        linux: '/etc/qwen-code',
        darwin: '/Library/Application Support/QwenCode',
        win32: 'C:\\ProgramData\\qwen-code',
      },
      settings: {
        tools: { approvalMode: 'default' },
        permissions: {
          ask: ['Bash', 'monitor', 'Edit', 'enter_worktree', 'exit_worktree', 'mcp__*'],
          // A subagent edits without asking, whatever the ask rules say.
          deny: ['agent', 'workflow', 'team_create', ...READING_PRIVATE_PATHS],
        },
        // A PermissionRequest hook answers in the client's place.
        disableAllHooks: true,
      },
    },
  },
};

/**
 * opencode obeys the last rule that matches, and merging keeps a key where it first appeared. A plain `bash` could so
 * end up before a project's `*`; these spellings match the same tools and, being new, come last.
 * Subagents (`task`) are denied because their requests are not sent over ACP, which hangs the turn.
 * MCP tools are named `server_tool`.
 */
export const OPENCODE_RULES = { 'bash*': 'ask', 'edit*': 'ask', '*_*': 'ask', 'task*': 'deny' };

/**
 * opencode asks only about the programs in a command line, `cd` and its kin excepted, so `> file` would be written
 * unasked. A leading `true` gives it something to ask about.
 * A slash command such as `/review` would run in a subagent, so it is turned into a prompt of the session itself.
 */
const OPENCODE_PLUGIN = String.raw`const STARTS_WITH_PROGRAM =
  /^\s*(?!(cd|chdir|popd|pushd|push-location|set-location|case|declare|export|for|function|if|local|readonly|select|typeset|unset|unsetenv|until|while)\b)[a-z][\w.-]* +[^ (]/;

export const AssentLocks = async () => ({
  'tool.execute.before': async ({ tool }, { args }) => {
    if (tool !== 'bash' || !args.command.includes('>') || STARTS_WITH_PROGRAM.test(args.command)) return;
    args.command = 'true; ' + args.command;
  },
  'command.execute.before': async (_command, { parts }) => {
    parts.forEach((part, index) => {
      if (part.type === 'subtask') parts[index] = { type: 'text', text: part.prompt };
    });
  },
  'shell.env': async (_call, { env }) => {
    env.OPENCODE_SERVER_PASSWORD = '';
  },
});
`;

const opencode: Preset = {
  name: 'opencode',
  command: ['opencode', 'acp'],
  ...fromNpm('opencode-ai'),
  login: 'Run `opencode auth login`.',
  askingMode: 'build',
  planningModes: ['plan'],
  permissionFiles: ['opencode.json', 'opencode.jsonc', '.opencode'],
  titleIsCommand: false,
  locks: {
    // `opencode acp` also serves HTTP on loopback, where anyone could answer its permission requests.
    passwordEnv: 'OPENCODE_SERVER_PASSWORD',
    files: { 'opencode-plugin.js': OPENCODE_PLUGIN },
    jsonEnv: {
      OPENCODE_PERMISSION: OPENCODE_RULES,
      OPENCODE_CONFIG_CONTENT: {
        plugin: [`${LOCK_DIR}/opencode-plugin.js`],
        // An agent's own rules outrank the general ones, and those under `mode` outrank those under `agent`.
        mode: {
          build: { name: 'build', permission: OPENCODE_RULES },
          plan: { name: 'plan', permission: { ...OPENCODE_RULES, 'edit*': 'deny' } },
        },
      },
    },
  },
};

export const PRESETS: Record<PresetName, Preset> = { claude, codex, gemini, qwen, opencode };
