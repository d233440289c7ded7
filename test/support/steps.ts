/** What the scripted agent does in a turn. A prompt's text is a JSON list of these. */
export type Step =
  | { say: string }
  /** That many chunks, each starting with its index. */
  | { stream: number; bytes?: number; perSecond?: number }
  /** Asks to run this command, then says `{answers, ms, replies}`. Once allowed, it appends a line to `touch`. */
  | { ask: string; times?: number; options?: object[]; toolCall?: object; touch?: string }
  /** Sends any request, and says `{reply}`. */
  | { request: string; params?: object }
  /** Says `{pid, env, received}`, the last being every call that it has been sent. */
  | { report: true }
  | { update: object }
  | { sleep: number }
  /** Never ends the turn, not even on a cancel. */
  | { hang: true }
  | { raw: string }
  | { fail: string }
  | { exit: number };

/** How the scripted agent differs from a well-behaved one. It takes this as JSON in its first argument. */
export interface Quirks {
  /** Replaces the result of a method. */
  results?: Record<string, object>;
  /** Answers a method with this JSON-RPC error. */
  errors?: Record<string, { code: number; message: string }>;
  /** Never answers these methods. */
  ignores?: string[];
  /** Outlives the end of its stdin and SIGTERM. */
  stubborn?: boolean;
  /** Appends its pid to this file as it starts. */
  pidFile?: string;
}
