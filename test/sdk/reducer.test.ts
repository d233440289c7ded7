import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffsOf, headlineOf, SessionView } from '../../src/sdk/index.ts';
import cases from './reducer-cases.json' with { type: 'json' };

/** Events are numbered from 1, unless they have an id of their own; null stands for none. */
const numbered = (events) =>
  events.map(({ id, ...event }, index) => ({
    ...event,
    id: id === null ? undefined : (id ?? index + 1),
    _meta: { serverTimestamp: 0 },
  }));

function fold(events) {
  const view = new SessionView();
  for (const event of events) view.apply(event);
  return { items: view.items, pending: [...view.inbox.requests.keys()], running: view.runningPromptId ?? null };
}

test.each(cases)('$name', ({ events, expected }) => {
  expect(fold(numbered(events))).toMatchObject(expected);
});

const anything = fc.oneof(fc.constantFrom('a', 'b', { toString: 1 }), fc.jsonValue({ maxDepth: 2 }));
const block = fc.record(
  { type: fc.constantFrom('text', 'diff'), text: anything, path: anything, name: anything },
  { requiredKeys: [] },
);
const fields = {
  toolCallId: anything,
  title: anything,
  kind: anything,
  status: anything,
  content: block,
  entries: anything,
  shellId: anything,
};
const kinds = ['user_message_chunk', 'agent_message_chunk', 'tool_call', 'tool_call_update', 'plan', 'shell_output'];
const name = fc.constantFrom('a', 'b', 'c');
const event = (type, data) => fc.record({ type: fc.constant(type), promptId: name, data: fc.record(data) });
const anyEvent = fc.oneof(
  event('session_update', {
    update: fc.record({ ...fields, sessionUpdate: fc.constantFrom(...kinds) }, { requiredKeys: ['sessionUpdate'] }),
  }),
  event('permission_request', { requestId: name, toolCall: fc.record(fields, { requiredKeys: [] }) }),
  event('permission_resolved', { requestId: name }),
  event('turn_complete', { promptId: name, stopReason: fc.constant('end_turn') }),
);

test('whatever an agent sends, the view is readable, knows what is pending, and ignores a replay', () => {
  const property = fc.property(
    fc.array(anyEvent, { maxLength: 40, size: 'max' }),
    fc.nat(40),
    fc.nat(40),
    (bodies, cut, back) => {
      const events = numbered(bodies);
      const view = fold(events);
      expect(fold([...events.slice(0, cut), ...events.slice(Math.max(0, cut - back))])).toEqual(view);
      const isOpen = (id) => events.findLast(({ data }) => data.requestId === id)?.type === 'permission_request';
      expect(view.pending.toSorted()).toEqual(['a', 'b', 'c'].filter(isOpen));
      const texts = view.items.flatMap(({ call, text = '' }) =>
        call ? [headlineOf(call), ...diffsOf(call).map(({ path }) => path)] : [text],
      );
      for (const text of texts) expect(text).toBeTypeOf('string');
    },
  );
  fc.assert(property, { seed: 5, numRuns: 300 });
});
