export type { ServeOptions } from './daemon/options.ts';
export { type Daemon, serve } from './daemon/serve.ts';
export { consensusQuorumFor } from './permissions/ballot.ts';
export {
  CancelSentinelCollisionError,
  InvalidPermissionOptionError,
  InvalidPolicyConfigError,
  PermissionForbiddenError,
} from './permissions/errors.ts';
export {
  MAX_RESOLVED_PERMISSION_RECORDS,
  type MediatorOptions,
  MultiClientPermissionMediator,
} from './permissions/mediator.ts';
export { type PolicyConfig, validatePolicyConfig } from './permissions/policy-config.ts';
export {
  CANCEL_VOTE_SENTINEL,
  type PermissionMediator,
  type PermissionRequestRecord,
  type PermissionResolution,
  type PermissionVote,
  type PermissionVoteOutcome,
} from './permissions/types.ts';
export type { AuditEntry } from './protocol/audit.ts';
export { AssentError, type ErrorCode, InvalidClientIdError, SessionNotFoundError } from './protocol/errors.ts';
export type { DaemonEvent } from './protocol/events.ts';
export { PERMISSION_POLICIES, type PermissionPolicy } from './protocol/policies.ts';
