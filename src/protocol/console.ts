// What the console and the daemon that serves it agree on, besides the operations.

/** POST pairs the browser, and DELETE signs it out. */
export const CONSOLE_SESSION_PATH = '/console/session';

/** Carries the key without which the cookie counts for nothing. */
export const CONSOLE_KEY_HEADER = 'x-assent-key';

export interface Pairing {
  /** Whom the link is for. */
  name: string;
  /** Absent if the browser is signed in already and did not ask to `replace` that. The link is then still unused. */
  key?: string;
}
