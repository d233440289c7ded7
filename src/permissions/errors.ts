import { AssentError } from '../protocol/errors.ts';
import type { RefusalReason } from '../protocol/policies.ts';
import { CANCEL_VOTE_SENTINEL } from './types.ts';

export class InvalidPermissionOptionError extends AssentError {
  override name = 'InvalidPermissionOptionError';

  constructor(requestId: string, optionId: string) {
    const fix = 'Choose one of its options, or send the outcome "cancelled".';
    super('invalid_option_id', `The request does not offer that option. ${fix}`, { requestId, optionId });
  }
}

export class CancelSentinelCollisionError extends AssentError {
  override name = 'CancelSentinelCollisionError';

  constructor(requestId: string) {
    super('agent_bad_output', `The option id "${CANCEL_VOTE_SENTINEL}" is reserved.`, { requestId });
  }
}

const REFUSALS: Record<RefusalReason, string> = {
  designated_mismatch: 'You are not among those who may vote on this request.',
  remote_not_allowed: 'This request can only be decided on the machine that the daemon runs on.',
};

export class PermissionForbiddenError extends AssentError {
  override name = 'PermissionForbiddenError';

  constructor(requestId: string, sessionId: string, reason: RefusalReason) {
    super('permission_forbidden', REFUSALS[reason], { requestId, sessionId, reason });
  }
}

export class InvalidPolicyConfigError extends AssentError {
  override name = 'InvalidPolicyConfigError';

  constructor(message: string) {
    super('invalid_settings', message);
  }
}
