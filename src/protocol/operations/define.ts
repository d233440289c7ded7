import * as z from 'zod';
import { AssentError, type ErrorCode } from '../errors.ts';
import { MAX_PAGE_SIZE } from '../limits.ts';
import type { Standing } from '../roles.ts';

export interface Operation {
  summary: string;
  /** The method, a space and the path. Path parameters, query and body all merge into one input. */
  route: `${'GET' | 'POST' | 'DELETE'} /${string}`;
  /** Further routes with the same meaning. */
  aliases?: readonly Operation['route'][];
  role: Standing;
  input: z.ZodObject;
  /** `events` is a stream of events. With no output, the HTTP status is 204. */
  output?: z.ZodType | 'events';
  status?: 201 | 202;
  /** Whether it honours an `Idempotency-Key`. */
  idempotent?: true;
}

export const id = z.string().min(1).max(256);
export const nothing = z.object({});
export const inSession = z.object({ sessionId: id });
/** Query strings carry numbers as text. */
export const count = z.coerce.number<number>().int().min(0);
export const pageSize = count.min(1).max(MAX_PAGE_SIZE);

/** Clients of `qwen serve` know a mistake in these fields by a code of its own. */
const CODE_BY_FIELD = new Map<unknown, ErrorCode>([
  ['sessionScope', 'invalid_session_scope'],
  ['maxQueued', 'invalid_max_queued'],
  ['mode', 'invalid_approval_mode'],
]);

/** Returns the input as the schema types it, or names each field that is wrong. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { success, data, error } = schema.safeParse(input);
  if (success) return data;
  const problems = error.issues.slice(0, 5).map(({ path, message }) => `${path.join('.') || 'input'}: ${message}`);
  const field = error.issues[0]?.path.join('.');
  throw new AssentError(CODE_BY_FIELD.get(field) ?? 'invalid_request', problems.join('; '), { field });
}
