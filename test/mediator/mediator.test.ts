import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import {
  CANCEL_VOTE_SENTINEL,
  CancelSentinelCollisionError,
  consensusQuorumFor,
  InvalidPermissionOptionError,
  InvalidPolicyConfigError,
  MAX_RESOLVED_PERMISSION_RECORDS,
  type MediatorOptions,
  MultiClientPermissionMediator,
  PERMISSION_POLICIES,
  type PermissionPolicy,
  validatePolicyConfig,
} from '../../src/index.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const record = (requestId = 'r', sessionId = 's', options = ['yes', 'no']) => ({
  requestId,
  sessionId,
  originatorClientId: 'a',
  allowedOptionIds: new Set(options),
  issuedAtMs: 0,
});
const vote = (clientId: string | undefined, optionId = 'yes', more = {}) => ({
  requestId: 'r',
  sessionId: 's',
  clientId,
  optionId,
  fromLoopback: true,
  ...more,
});
const mediatorFor = (policy: PermissionPolicy, options: MediatorOptions = {}) =>
  new MultiClientPermissionMediator(policy, { votersForSession: () => ['a', 'b'], ...options });

test('the default quorum is a majority, and a configured one is never lowered', () => {
  expect([0, 1, 2, 3, 4, 5, 6].map((voters) => consensusQuorumFor(voters))).toEqual([1, 1, 2, 2, 3, 3, 4]);
  expect(consensusQuorumFor(2, 9)).toBe(9);
});

test('the timer is armed before the request is visible, so a close from a listener leaks nothing', async () => {
  const timersSeen = [];
  const mediator = mediatorFor('first-responder', {
    emit(sessionId, { type }) {
      if (type !== 'permission_request') return;
      timersSeen.push(vi.getTimerCount());
      mediator.forgetSession(sessionId);
    },
  });
  expect(await mediator.request(record(), 1000)).toEqual({ kind: 'cancelled', reason: 'session_closed' });
  expect([...timersSeen, vi.getTimerCount()]).toEqual([1, 0]);
});

test('a timeout of 0 waits for ever, and a huge one does not fire at once', () => {
  const mediator = mediatorFor('first-responder');
  void mediator.request(record('never'), 0);
  void mediator.request(record('huge'), 2 ** 40);
  vi.advanceTimersByTime(24 * 3600_000);
  expect(mediator.pendingCount('s')).toBe(2);
});

test('policy and electorate are fixed when the request is raised', () => {
  const voters = ['a', 'b'];
  const mediator = mediatorFor('consensus', { votersForSession: () => voters });
  void mediator.request(record(), 0);
  mediator.policy = 'first-responder';
  voters.push('c');
  expect(mediator.vote(vote('c'))).toEqual({ kind: 'forbidden', reason: 'designated_mismatch' });
  expect(mediator.vote(vote('a'))).toEqual({ kind: 'recorded', votesNeeded: 1 });
});

test('the last 512 decisions are remembered, first in first out', () => {
  const mediator = mediatorFor('first-responder');
  const voteOn = (index: number) => mediator.vote(vote('a', 'yes', { requestId: `${index}` }));
  const decide = (index: number) => void mediator.request(record(`${index}`), 0) ?? voteOn(index);
  expect(MAX_RESOLVED_PERMISSION_RECORDS).toBe(512);
  for (let index = 0; index < 512; index++) decide(index);
  expect(voteOn(0)).toEqual({ kind: 'already_resolved', resolvedOptionId: 'yes' });
  decide(512);
  expect(voteOn(0)).toEqual({ kind: 'unknown_request' });
  expect([mediator.peekSessionFor('0'), mediator.peekSessionFor('1')]).toEqual([undefined, 's']);
});

test.each(PERMISSION_POLICIES)('under %s, a remote stranger can cancel', async (policy) => {
  const mediator = mediatorFor(policy);
  const resolution = mediator.request(record(), 1000);
  mediator.vote(vote(undefined, CANCEL_VOTE_SENTINEL, { fromLoopback: false }));
  expect(await resolution).toEqual({ kind: 'cancelled', reason: 'agent_cancelled' });
});

test('a request that offers the sentinel leaves no trace', () => {
  const emit = vi.fn();
  const mediator = mediatorFor('first-responder', { emit });
  expect(() => mediator.request(record('r', 's', [CANCEL_VOTE_SENTINEL]), 1000)).toThrow(CancelSentinelCollisionError);
  expect([emit.mock.calls.length, mediator.pendingCount(), vi.getTimerCount()]).toEqual([0, 0, 0]);
});

test('an option that was not offered, the wrong session and a reused id decide nothing', () => {
  const mediator = mediatorFor('first-responder');
  void mediator.request(record(), 0);
  expect(() => mediator.vote(vote('a', 'maybe'))).toThrow(InvalidPermissionOptionError);
  expect(mediator.vote(vote('a', 'yes', { sessionId: 'other' }))).toEqual({ kind: 'unknown_request' });
  expect(() => mediator.request(record(), 0)).toThrow(/already in use/);
  expect(mediator.pendingCount('s')).toBe(1);
});

test('a split is reported once, and only if it needs unanimity', () => {
  const warningsWith = (voters: string[]) => {
    const warn = vi.fn();
    const mediator = mediatorFor('consensus', { warn, votersForSession: () => voters });
    void mediator.request(record(), 0);
    for (const cast of [vote('a'), vote('b', 'no'), vote('b', 'no', { comment: 'still no' })]) mediator.vote(cast);
    return warn.mock.calls.flat();
  };
  expect(warningsWith(['a', 'b'])).toEqual([expect.stringContaining('unanimity')]);
  expect(warningsWith(['a', 'b', 'c'])).toEqual([]);
});

test('a voter cannot change their vote without end, but can still cancel', () => {
  const mediator = mediatorFor('consensus');
  void mediator.request(record(), 0);
  for (let index = 0; index < 100; index++) mediator.vote(vote('a', index % 2 ? 'no' : 'yes'));
  expect(() => mediator.vote(vote('a'))).toThrow(expect.objectContaining({ code: 'limit_exceeded' }));
  expect(mediator.vote(vote('a', CANCEL_VOTE_SENTINEL)).kind).toBe('resolved');
});

test.each([
  { permissionStrategy: 'majority' },
  { consensusQuorum: 0 },
  { consensusQuorum: 1.5 },
  { consensusQuorum: '2' },
  { approvers: [] },
  { timeoutMs: -1 },
  { quorum: 2 },
])('the policy %j is refused by the name of its key', (policy) => {
  expect(() => validatePolicyConfig(policy)).toThrow(InvalidPolicyConfigError);
  expect(() => validatePolicyConfig(policy)).toThrow(Object.keys(policy)[0]);
});
