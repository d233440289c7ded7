import type { JsonObject, SessionUpdate, ToolCall } from './acp.ts';
import type { Effect } from './options.ts';
import type {
  Answer,
  CastVote,
  Grant,
  Outcome,
  PendingRequest,
  PermissionRequest,
  Question,
  Tally,
} from './permissions.ts';
import type { CancelReason, RefusalReason } from './policies.ts';

type InSession<T = unknown> = { sessionId: string } & T;

export interface Decision {
  requestId: string;
  sessionId: string;
  outcome: Outcome;
  effect: Effect;
  votes: CastVote[];
  voterClientId?: string | undefined;
  /** The name or public client id of whoever cast the deciding vote, or cancelled. */
  decidedBy?: string | undefined;
  reason?: CancelReason | undefined;
  rule?: string | undefined;
  message?: string | undefined;
  /** Only on a request that was settled at once, which has no `permission_request` of its own. */
  toolCall?: ToolCall | undefined;
}

export type NoticeCode =
  'agent_lost' | 'agent_quiet' | 'agent_bad_output' | 'agent_memory_lost' | 'mcp_servers_omitted' | 'mode_reset';

/** The `data` of each event, by type. */
export interface EventData {
  session_update: InSession<{ update: SessionUpdate }>;
  turn_complete: InSession<{ promptId: string; stopReason: string }>;
  turn_error: InSession<{ promptId: string; message: string; code: string }>;
  prompt_cancelled: InSession;
  pending_prompt_added: InSession<{ promptId: string; text: string; queuedAt: number }>;
  pending_prompt_started: InSession<{ promptId: string; text: string }>;
  pending_prompt_completed: InSession<{ promptId: string; state: 'completed' }>;
  model_switched: InSession<{ modelId: string }>;
  model_switch_failed: InSession<{ requestedModelId: string; error: string }>;
  approval_mode_changed: InSession<{ previous: string | undefined; next: string; persisted: false }>;
  tool_call_unasked: InSession<{ toolCall: ToolCall }>;
  notice: InSession<{ code: NoticeCode; message: string }>;
  session_closed: InSession<{ reason: 'client_close'; closedBy?: string | undefined }>;

  permission_request: PermissionRequest;
  permission_partial_vote: InSession<{ requestId: string; quorum: number } & Tally>;
  permission_forbidden: InSession<{ requestId: string; clientId?: string | undefined; reason: RefusalReason }>;
  permission_resolved: Decision;
  permission_already_resolved: InSession<{ requestId: string; outcome: Outcome }>;
  question_asked: Question;
  question_resolved: InSession<{ questionId: string; action: Answer['action']; answeredBy?: string | undefined }>;
  grant_made: Grant;
  grant_revoked: InSession<{ grantId: string }>;

  user_shell_command: InSession<{ shellId: string; command: string; cwd: string }>;
  user_shell_result: InSession<{ shellId: string; exitCode: number | null; signal: string | null; aborted: boolean }>;

  // These describe a stream, not a session: they are not stored and have no id.
  replay_complete: { replayedCount: number; lastReplayedEventId?: number; lastEventId?: number };
  state_resync_required: {
    reason: 'ring_evicted' | 'epoch_reset';
    detail?: 'epoch_mismatch' | undefined;
    lastDeliveredId: number;
    earliestAvailableId: number;
  };
  session_snapshot: InSession<{ currentModelId: string | null; currentApprovalMode: string | null } & JsonObject>;
  pending_snapshot: { pending: PendingRequest[]; questions: Question[] };
  stream_error: { error: string; code: string };
}

export type EventType = keyof EventData;

/** Who and what caused an event. */
export interface Origin {
  promptId?: string | undefined;
  /** Always a public id. */
  originatorClientId?: string | undefined;
  person?: string | undefined;
}

/** An event before it has a place in a stream. */
export type EventBody = { [Type in EventType]: { type: Type; data: EventData[Type] } }[EventType];

export type DaemonEvent = EventBody & Origin & { id?: number; v: 1; _meta: { serverTimestamp: number } };
