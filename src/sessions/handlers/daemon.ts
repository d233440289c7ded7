import { agentName } from '../../agent/failures.ts';
import { isObject } from '../../protocol/acp.ts';
import { PERMISSION_POLICIES } from '../../protocol/policies.ts';
import { VERSION } from '../../protocol/version.ts';
import { reloadSettings } from '../apply-settings.ts';
import { actorOf } from '../clients.ts';
import type { Handlers } from './types.ts';

/** The tags by which clients of `qwen serve` tell what works. */
const FEATURES = [
  'health',
  'capabilities',
  'session_create',
  'session_scope_override',
  'session_load',
  'session_resume',
  'unstable_session_resume',
  'session_list',
  'session_status',
  'session_prompt',
  'non_blocking_prompt',
  'session_cancel',
  'session_events',
  'typed_event_schema',
  'session_set_model',
  'session_approval_mode_control',
  'session_close',
  'client_identity',
  'client_heartbeat',
  'permission_vote',
  'session_permission_vote',
  'permission_mediation',
];

export const daemonHandlers = {
  capabilities({ settings, options, shell, guard, host }) {
    const { promptCapabilities } = host.capabilities;
    return {
      v: 1,
      version: VERSION,
      protocolVersions: { current: 'v1', supported: ['v1'] },
      mode: 'http-bridge',
      modelServices: [],
      features: shell.enabled ? [...FEATURES, 'session_shell_command'] : FEATURES,
      transports: ['rest'],
      workspaceCwd: options.workspace,
      agent: {
        name: agentName(options.agent),
        promptCapabilities: isObject(promptCapabilities) ? promptCapabilities : undefined,
      },
      policy: {
        permission: settings.policy.permissionStrategy,
        modes: [...PERMISSION_POLICIES],
        guarded: guard.guarded,
      },
      limits: {
        maxPendingPromptsPerSession: settings.sessions.maxPendingPrompts,
        maxSessionsPerWorkspace: settings.sessions.max,
        sessionRestoreTimeoutMs: 2 * settings.agent.callTimeoutMs,
      },
    };
  },

  deepHealth: ({ store, host, registry: { live }, connections, inbox }) => ({
    status: store.journal.failure ? 'degraded' : 'ok',
    storeError: store.journal.failure?.message,
    channelAlive: host.alive,
    sessions: live.length,
    connectedClients: live.reduce((sum, { clients }) => sum + clients.all.length, 0),
    streams: connections.count,
    activePrompts: live.filter(({ prompts }) => prompts.running).length,
    pendingPermissions: inbox.state.requests.size,
    oldestPendingMs: [...inbox.state.requests.values()].reduce(
      (oldest, { issuedAt }) => Math.max(oldest, Date.now() - issuedAt),
      0,
    ),
    storeBytes: store.bytes,
    totals: { ...store.audit.totals, ...host.totals },
  }),

  reloadSettings(core, caller) {
    const warnings = reloadSettings(core, actorOf(caller));
    return { policy: core.settings.policy, warnings };
  },

  listNodes: () => ({ nodes: [] }),

  listAudit: ({ store }, _caller, query) => store.audit.page(query),
} satisfies Partial<Handlers>;
