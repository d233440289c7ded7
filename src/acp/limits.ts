const MiB = 1024 * 1024;

export const MAX_REQUESTS_IN_FLIGHT = 1024;
/** Events never pile up this far, since their feed waits. Only a client that asks and does not read gets here. */
export const MAX_UNSENT_BYTES = 64 * MiB;
export const MAX_UNSENT_BYTES_PER_PERSON = 256 * MiB;
/** These two bound the messages that wait for an HTTP client to open the stream that they belong on. */
export const MAX_WAITING_MESSAGES = 1024;
export const MAX_WAITING_LENGTH = 16 * MiB;

export const PING_INTERVAL_MS = 15_000;
/** A connection with no sign of life for this long is closed, so that its clients stop counting as voters. */
export const DEAD_AFTER_MS = 60_000;
/** An HTTP connection that has joined no session holds nobody up, and may have had no reason to open a stream yet. */
export const UNUSED_AFTER_MS = 30 * 60_000;
/** How long a WebSocket's closing handshake may take. */
export const CLOSE_GRACE_MS = 1000;
/** How long the response to a POST may wait to carry the reply itself. */
export const INLINE_REPLY_MS = 1000;
