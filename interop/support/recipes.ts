import type { PresetName } from '../../src/agent/presets.ts';

/** File contents by relative path. An object is written as JSON. */
export type Files = Record<string, string | object>;

/** What points an agent at the mock model and keeps it off the network. Its approval settings stay stock. */
export interface Recipe {
  env: Record<string, string>;
  homeFiles: Files;
}

const KEY = 'dummy-key';
const NO_STATISTICS = { privacy: { usageStatisticsEnabled: false }, telemetry: { enabled: false } };

export const RECIPES: Record<PresetName, (modelUrl: string) => Recipe> = {
  claude: (modelUrl) => ({
    env: {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: modelUrl,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_AUTOUPDATER: '1',
      // The mock calls only the tools that it is offered, and cannot search for more.
      ENABLE_TOOL_SEARCH: 'false',
    },
    homeFiles: {},
  }),

  codex: (modelUrl) => ({
    env: { MOCK_API_KEY: KEY, NO_BROWSER: '1' },
    homeFiles: {
      '.codex/config.toml': `model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = "${modelUrl}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
`,
    },
  }),

  gemini: (modelUrl) => ({
    env: {
      GEMINI_API_KEY: KEY,
      GOOGLE_GEMINI_BASE_URL: modelUrl,
      // A fixed model skips the routing call, which the mock cannot answer.
      GEMINI_MODEL: 'gemini-2.5-flash',
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
    },
    homeFiles: {
      '.gemini/settings.json': {
        ...NO_STATISTICS,
        security: { auth: { selectedType: 'gemini-api-key' } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      },
    },
  }),

  qwen: (modelUrl) => ({
    env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${modelUrl}/v1`, OPENAI_MODEL: 'mock' },
    homeFiles: {
      '.qwen/settings.json': {
        ...NO_STATISTICS,
        security: { auth: { selectedType: 'openai' } },
        general: { enableAutoUpdate: false },
        modelProviders: { openai: [{ id: 'other', baseUrl: `${modelUrl}/v1`, envKey: 'OPENAI_API_KEY' }] },
        ui: { enableFollowupSuggestions: false },
        memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false },
      },
    },
  }),

  opencode: (modelUrl) => ({
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
      OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
      // It would install a plugin package into each of its config folders.
      npm_config_offline: 'true',
    },
    homeFiles: {
      '.config/opencode/opencode.json': {
        autoupdate: false,
        share: 'disabled',
        enabled_providers: ['mock'],
        model: 'mock/mock',
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${modelUrl}/v1`, apiKey: KEY },
            models: { mock: { tool_call: true }, other: { tool_call: true } },
          },
        },
      },
    },
  }),
};
