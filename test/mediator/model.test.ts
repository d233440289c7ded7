import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { CANCEL_VOTE_SENTINEL, MultiClientPermissionMediator, PERMISSION_POLICIES } from '../../src/index.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const NAMES = ['a', 'b', 'c', 'd'];
const OPTIONS = [
  { optionId: 'yes', kind: 'allow_once' },
  { optionId: 'no', kind: 'reject_once' },
];

const maybe = <T>(arbitrary: fc.Arbitrary<T>, freq = 2) => fc.option(arbitrary, { nil: undefined, freq });
const name = fc.constantFrom(...NAMES);
const session = fc.constantFrom('s', 't');
/** Counted from the newest request. */
const target = fc.nat(2);
const action = (type: string, weight: number, fields: Record<string, fc.Arbitrary<unknown>>) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});
const actions = fc.oneof(
  action('request', 4, {
    session,
    people: fc.boolean(),
    roll: fc.oneof(fc.constant(NAMES), fc.subarray(NAMES)),
    prompter: maybe(name, 8),
    timeoutMs: fc.constantFrom(0, 10, 100),
    terms: fc.record({
      policy: fc.constantFrom(...PERMISSION_POLICIES, 'consensus', 'consensus'),
      quorum: maybe(fc.integer({ min: 1, max: 4 })),
      approvers: maybe(fc.subarray(NAMES, { minLength: 2 })),
      selfApproval: fc.boolean(),
      veto: fc.boolean(),
    }),
  }),
  action('vote', 24, {
    target,
    person: name,
    client: maybe(name, 8),
    optionId: fc.constantFrom('yes', 'yes', 'no'),
    fromLoopback: fc.boolean(),
  }),
  action('cancel', 1, { target }),
  action('withdraw', 2, { person: name }),
  action('wait', 2, { ms: fc.constantFrom(1, 9, 50) }),
  action('close', 1, { session }),
);

/** One request as the manual describes it, sharing no code with the mediator. */
class Model {
  resolution: object | undefined;
  votes = [];
  readonly needed: number;

  constructor(
    readonly id: string,
    readonly given,
    readonly deadline: number,
  ) {
    const { policy, quorum } = given.terms;
    const size = NAMES.filter((voter) => this.admits(voter)).length;
    let majority = 1;
    while (majority * 2 <= size || (given.people && majority < 2)) majority++;
    this.needed = policy === 'consensus' ? (quorum ?? majority) : 1;
    if (size < this.needed) this.cancel('no_quorum');
  }

  admits(voter: string | undefined): boolean {
    const { roll, prompter, terms } = this.given;
    const onRoll = roll.includes(voter);
    if (terms.policy === 'consensus' && !onRoll) return false;
    if (terms.policy === 'designated' && !(onRoll && voter === prompter)) return false;
    if (terms.approvers && !(onRoll && terms.approvers.includes(voter))) return false;
    return terms.selfApproval || (onRoll && prompter !== undefined && voter !== prompter);
  }

  cancel(reason: string): void {
    this.resolution ??= { kind: 'cancelled', reason };
  }

  vote({ person, client, optionId, fromLoopback }): object {
    const { people, terms } = this.given;
    const voter = people ? person : client;
    if (this.resolution) return { kind: 'already_resolved' };
    if (!this.admits(voter)) return { kind: 'forbidden', reason: 'designated_mismatch' };
    if (terms.policy === 'local-only' && !fromLoopback) return { kind: 'forbidden', reason: 'remote_not_allowed' };
    this.votes = [...this.votes.filter((vote) => vote.voter !== voter), { voter, person, optionId }];
    const count = (option: string) => this.votes.filter((vote) => vote.optionId === option).length;
    if (count(optionId) < this.needed && !(terms.veto && optionId === 'no')) {
      return { kind: 'recorded', votesNeeded: this.needed - Math.max(count('yes'), count('no')) };
    }
    this.resolution = { kind: 'option', optionId };
    return { kind: 'resolved', resolvedOptionId: optionId };
  }
}

async function play(steps, seen: Set<string>): Promise<void> {
  const [models, resolutions, told, audited] = [[] as Model[], [], [], []];
  const mediator = new MultiClientPermissionMediator('first-responder', {
    votersForSession: () => models.at(-1).given.roll,
    countsPeople: () => models.at(-1).given.people,
    emit: (_session, { type, data }) => type === 'permission_resolved' && told.push(data.requestId),
    audit: ({ type, requestId }) => type === 'decision' && audited.push(requestId),
    warn() {},
  });
  const closing = ['s', 't'].map((session) => ({ type: 'close', session }));
  for (const step of [...steps, ...closing]) {
    const model = models.at(-1 - step.target);
    const about = { requestId: model?.id ?? 'none', sessionId: model?.given.session ?? 's', fromLoopback: false };
    if (step.type === 'request') {
      const requestId = `${models.length}`;
      models.push(new Model(requestId, step, step.timeoutMs ? Date.now() + step.timeoutMs : Number.POSITIVE_INFINITY));
      const origin = { promptId: 'p', originatorClientId: step.prompter, originatorPerson: step.prompter };
      const offer = { options: OPTIONS, allowedOptionIds: new Set(['yes', 'no']), issuedAtMs: Date.now() };
      const record = { requestId, sessionId: step.session, terms: step.terms, ...origin, ...offer };
      resolutions.push(mediator.request(record, step.timeoutMs));
    } else if (step.type === 'vote') {
      const outcome = mediator.vote({ ...about, ...step, clientId: step.client });
      expect(outcome).toMatchObject(model?.vote(step) ?? { kind: 'unknown_request' });
      seen.add(outcome.kind);
    } else if (step.type === 'cancel') {
      mediator.vote({ ...about, optionId: CANCEL_VOTE_SENTINEL });
      model?.cancel('agent_cancelled');
    } else if (step.type === 'withdraw') {
      mediator.withdrawVotes(({ person }) => person === step.person);
      for (const each of models) each.votes = each.votes.filter(({ person }) => person !== step.person);
    } else if (step.type === 'wait') {
      vi.advanceTimersByTime(step.ms);
      for (const each of models) if (each.deadline <= Date.now()) each.cancel('timeout');
    } else {
      mediator.forgetSession(step.session);
      for (const each of models) if (each.given.session === step.session) each.cancel('session_closed');
    }
    const open = models.filter(({ resolution }) => !resolution);
    expect(mediator.pendingCount()).toBe(open.length);
    expect(vi.getTimerCount()).toBe(open.filter(({ given }) => given.timeoutMs > 0).length);
  }
  expect(await Promise.all(resolutions)).toEqual(models.map(({ resolution }) => resolution));
  expect(told.toSorted()).toEqual(models.map(({ id }) => id).sort());
  expect(audited).toEqual(told);
  for (const { reason, optionId } of await Promise.all(resolutions)) seen.add(reason ?? optionId);
}

test('any order of events gives each request the one resolution that its terms call for, and leaks no timer', async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(fc.array(actions, { maxLength: 60, size: 'max' }), (steps) => play(steps, seen));
  await fc.assert(property, { seed: 4170, numRuns: 1000 });
  const outcomes = ['resolved', 'recorded', 'already_resolved', 'forbidden', 'unknown_request'];
  expect(seen).toEqual(
    new Set([...outcomes, 'yes', 'no', 'timeout', 'session_closed', 'agent_cancelled', 'no_quorum']),
  );
});
