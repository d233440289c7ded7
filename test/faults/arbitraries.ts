import fc from 'fast-check';
import { SEED, sized } from './support.ts';

export const runs = (short: number, full: number) => ({ seed: SEED, numRuns: sized(short, full) });

/** `String()` throws on it. */
export const UNPRINTABLE = { toString: 1, valueOf: 1 };
/** Values that break code which assumes a type. */
const AWKWARD = [null, [], [null], [UNPRINTABLE], JSON.parse('{"__proto__":1}'), '\0', '\ud800', -1, 1e308];

export const anything = fc.oneof(fc.constantFrom(...AWKWARD), fc.constant(UNPRINTABLE), fc.jsonValue({ maxDepth: 2 }));

const mostly = (arbitrary: fc.Arbitrary<unknown>) =>
  fc.oneof(
    { arbitrary, weight: 20 },
    { arbitrary: anything, weight: 2 },
    { arbitrary: fc.constant(undefined), weight: 1 },
  );

/** An object whose fields are mostly right, so that the wrong ones get past the first check. */
export const objectOf = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, mostly(field)])));

type Methods = Record<string, Record<string, fc.Arbitrary<unknown>>>;

/** The text of a JSON-RPC message that is more or less one of these, or of something else altogether. */
export function message(requests: Methods, notifications: Methods): fc.Arbitrary<string> {
  const callsOf = (methods: Methods, id: fc.Arbitrary<unknown>) =>
    Object.entries(methods).map(([method, params]) =>
      objectOf({ id, jsonrpc: fc.constant('2.0'), method: fc.constant(method), params: objectOf(params) }),
    );
  const calls = fc.oneof(...callsOf(requests, fc.nat()), ...callsOf(notifications, fc.constant(undefined)));
  const error = objectOf({ code: fc.integer(), message: fc.string() });
  const reply = objectOf({ id: fc.nat(), result: anything, error });
  const whole = fc.oneof({ arbitrary: calls, weight: 10 }, reply, anything).map((value) => JSON.stringify(value));
  const cut = fc.tuple(whole, fc.nat(200)).map(([text, length]) => text.slice(0, length));
  return fc.oneof({ arbitrary: whole, weight: 18 }, cut, fc.string({ unit: 'binary' }));
}
