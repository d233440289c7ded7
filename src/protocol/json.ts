import { AssentError } from './errors.ts';
import { MAX_JSON_DEPTH } from './limits.ts';

function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => nestsDeeperThan(child, depth - 1));
}

/** Parses JSON from another process. The error never quotes the text, which may hold a secret. */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const where = / at position \d+/.exec(String(error))?.[0] ?? '';
    throw new AssentError('invalid_json', `The text is not valid JSON${where}.`);
  }
  const longEnoughToMatter = text.length > 2 * MAX_JSON_DEPTH;
  if (longEnoughToMatter && nestsDeeperThan(value, MAX_JSON_DEPTH)) {
    throw new AssentError('invalid_json', `The JSON is nested more than ${MAX_JSON_DEPTH} levels deep.`);
  }
  return value;
}
