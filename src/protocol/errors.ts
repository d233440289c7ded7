import { type JsonObject, RPC } from './acp.ts';

const { parseError, invalidRequest, invalidParams, methodNotFound, internalError } = RPC;

/** Every error that a caller can get, with its HTTP status and JSON-RPC code. */
export const ERRORS = {
  invalid_json: [400, parseError],
  invalid_request: [400, invalidParams],
  invalid_client_id: [400, invalidParams],
  invalid_option_id: [400, invalidParams],
  invalid_session_scope: [400, invalidParams],
  invalid_max_queued: [400, invalidParams],
  invalid_approval_mode: [400, invalidParams],
  invalid_settings: [400, invalidParams],
  workspace_mismatch: [400, invalidParams],
  unauthorized: [401, invalidRequest],
  token_required: [401, invalidRequest],
  invitation_used: [401, invalidRequest],
  invitation_expired: [401, invalidRequest],
  host_forbidden: [403, invalidRequest],
  origin_forbidden: [403, invalidRequest],
  role_forbidden: [403, invalidRequest],
  permission_forbidden: [403, invalidParams],
  mode_forbidden: [403, invalidRequest],
  command_forbidden: [403, invalidRequest],
  asking_disabled: [403, invalidRequest],
  session_shell_disabled: [403, invalidRequest],
  client_id_required: [403, invalidRequest],
  route_not_found: [404, methodNotFound],
  session_not_found: [404, invalidParams],
  unknown_request: [404, invalidParams],
  permission_already_resolved: [404, invalidParams],
  unknown_question: [404, invalidParams],
  person_not_found: [404, invalidParams],
  device_not_found: [404, invalidParams],
  grant_not_found: [404, invalidParams],
  session_closed: [409, invalidRequest],
  node_not_found: [404, invalidParams],
  node_name_taken: [409, invalidParams],
  name_taken: [409, invalidParams],
  idempotency_conflict: [409, invalidParams],
  idempotency_interrupted: [409, invalidRequest],
  body_too_large: [413, invalidRequest],
  unsupported_media_type: [415, invalidRequest],
  too_many_attempts: [429, invalidRequest],
  subscriber_limit_exceeded: [429, invalidRequest],
  limit_exceeded: [429, invalidRequest],
  internal_error: [500, internalError],
  agent_not_chosen: [500, internalError],
  listen_failed: [500, internalError],
  state_locked: [500, internalError],
  agent_not_found: [502, internalError],
  agent_auth_required: [502, internalError],
  agent_bad_output: [502, internalError],
  agent_error: [502, internalError],
  agent_lost: [502, internalError],
  session_limit_exceeded: [503, internalError],
  prompt_queue_full: [503, internalError],
  store_unavailable: [503, internalError],
  shutting_down: [503, internalError],
  fleet_unavailable: [503, internalError],
  node_unavailable: [503, internalError],
  unreachable: [503, internalError],
  agent_timeout: [504, internalError],
} as const satisfies Record<string, readonly [status: number, rpcCode: number]>;

export type ErrorCode = keyof typeof ERRORS;

export interface ErrorBody extends JsonObject {
  error: string;
  code: ErrorCode;
  errorKind: ErrorCode;
}

export class AssentError extends Error {
  override name = 'AssentError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly details: JsonObject = {},
  ) {
    super(message);
  }

  get status(): number {
    return ERRORS[this.code][0];
  }

  get rpcCode(): number {
    return ERRORS[this.code][1];
  }

  /** Clients of `qwen serve` read the name from `code` on some routes and from `errorKind` on others. */
  toJSON(): ErrorBody {
    return { ...this.details, error: this.message, code: this.code, errorKind: this.code };
  }
}

export class SessionNotFoundError extends AssentError {
  override name = 'SessionNotFoundError';

  constructor(sessionId: string) {
    super('session_not_found', 'There is no such open session. GET /sessions lists them.', { sessionId });
  }
}

/** Never repeats the id, since a client id holds a secret. */
export class InvalidClientIdError extends AssentError {
  override name = 'InvalidClientIdError';

  constructor(sessionId?: string) {
    const fix = 'Attach to the session and send the clientId that comes back.';
    super('invalid_client_id', `This client id is not one of yours on this session. ${fix}`, { sessionId });
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
