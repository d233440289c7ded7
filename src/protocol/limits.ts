const KiB = 1024;
const MiB = 1024 * KiB;
const MINUTE = 60_000;

export const MAX_BODY_BYTES = 10 * MiB;
export const MAX_AGENT_LINE_BYTES = 32 * MiB;
/** Answers to the agent's own requests that it has yet to read. */
export const MAX_UNREAD_ANSWER_BYTES = 32 * MiB;
/** Far deeper than real messages go, and shallow enough to be serialised again without overflowing the stack. */
export const MAX_JSON_DEPTH = 256;
/** The longest delay that `setTimeout` takes; it fires at once on a longer one. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

// These three are counted for each person, so that nobody can use up another's share.
export const MAX_CLIENTS_PER_SESSION = 4096;
export const MAX_STREAMS = 16_384;
export const MAX_ARRIVING_BODY_BYTES = 64 * MiB;

/** What all stalled event streams and answers together may hold. */
export const MAX_STALLED_BYTES = 128 * MiB;

export const MAX_QUEUED_CHANGES_PER_SESSION = 64;
export const MAX_PENDING_PER_SESSION = 64;
export const MAX_TRACKED_TOOL_CALLS = 10_000;
export const MAX_VOTES_PER_VOTER = 100;
export const MAX_COMMENT_LENGTH = 2000;
export const MAX_GRANTS_PER_SESSION = 1000;
export const MAX_PAGE_SIZE = 1000;
/** A page ends early at this size, but always holds at least one item. */
export const MAX_PAGE_BYTES = 8 * MiB;

export const MAX_SHELL_COMMAND_BYTES = 100 * KiB;
export const MAX_SHELL_OUTPUT_BYTES = 1 * MiB;
export const MAX_SHELLS_PER_SESSION = 16;
export const SHELL_TIMEOUT_MS = 2 * MINUTE;

export const MAX_PEOPLE = 1000;
export const MAX_DEVICES_PER_PERSON = 100;
export const MAX_INVITATION_MS = 30 * 24 * 60 * MINUTE;
export const DEFAULT_INVITATION_MS = 24 * 60 * MINUTE;
export const IDEMPOTENCY_RETENTION_MS = 7 * 24 * 60 * MINUTE;

export const RATE_WINDOW_MS = MINUTE;
export const MAX_FAILED_CREDENTIALS_PER_WINDOW = 20;
export const MAX_RECORDED_REFUSALS_PER_CLIENT = 20;
export const MAX_RECORDED_REFUSALS_PER_DEVICE = 300;
export const MAX_RATE_KEYS = 10_000;
