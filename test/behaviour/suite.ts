import { describe, expect, test } from 'vitest';
import { createClient } from '../../src/sdk/index.ts';
import { type Participant, TRANSPORTS, type Transport } from './participants.ts';

/** `token` is the owner's. */
type Address = { url: string; token?: string | undefined };

/**
 * Starts something that serves the scripted agent under this policy until the test ends. `local` is where a vote counts
 * as local, if that is elsewhere.
 */
export type Start = (options: { policy?: object; flags?: string[] }) => Promise<Address & { local?: Address }>;

const CONSENSUS = { permissionStrategy: 'consensus' };
const PUSH = { ask: 'git push' };

/** What the agent was answered, once the turn is over. */
async function answersOf(participant: Participant, turn: Promise<string>): Promise<string[]> {
  await turn;
  return JSON.parse(participant.said().findLast((text) => text.startsWith('{')) ?? '{}').answers;
}

function behaveOver(connect: Transport, start: Start): void {
  async function setUp(policy: object = {}, flags: string[] = []) {
    const { url, token, local } = await start({ policy, flags });
    const api = createClient({ url, token });
    const first = await connect({ url, token });
    const join = (address = {}, transport = connect) => transport({ url, token, ...address }, first.sessionId);
    const joinAs = async (name: string, role: 'viewer' | 'requester' | 'approver') =>
      join({ token: (await api.addPerson({ name, role })).token });
    return { api, first, join, joinAs, local };
  }

  test('every client gets the whole stream in order, and so does one that comes later', async () => {
    const { first, join } = await setUp();
    const second = await join();
    expect(await first.prompt({ stream: 2000 }, { say: 'é😀\u2028'.repeat(20_000) })).toBe('end_turn');
    expect(first.said().slice(0, -1).map(parseFloat)).toEqual([...Array(2000).keys()]);
    expect(first.said().at(-1)).toBe('é😀\u2028'.repeat(20_000));
    for (const other of [second, await join()]) {
      await other.next('turn_complete');
      expect(other.said()).toEqual(first.said());
    }
  });

  test('the first vote decides, all hear who cast it, and a late one changes nothing', async () => {
    const { first, join } = await setUp();
    const second = await join();
    const turn = first.prompt(PUSH);
    const requestId = await first.asked();
    await second.answer(requestId, 'reject');
    for (const client of [first, second]) {
      expect(await client.next('permission_resolved')).toMatchObject({ voterClientId: second.publicClientId });
    }
    await expect(first.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'permission_already_resolved' });
    expect(await answersOf(first, turn)).toEqual(['reject']);
  });

  test('a quorum is reached across transports, and one voter counts once', async () => {
    const { first, join } = await setUp({ ...CONSENSUS, consensusQuorum: 4 });
    const others = await Promise.all(Object.values(TRANSPORTS).map((transport) => join({}, transport)));
    const turn = first.prompt(PUSH);
    const requestId = await first.asked();
    expect(await first.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 3 });
    expect(await first.vote(requestId, 'allow')).toEqual({ kind: 'recorded', votesNeeded: 3 });
    for (const other of others) await other.answer(requestId, 'allow');
    expect((await first.next('permission_resolved')).votes).toHaveLength(4);
    expect(await answersOf(first, turn)).toEqual(['allow']);
  });

  test('under designated, another client’s answer is refused and decides nothing', async () => {
    const { first, join } = await setUp({ permissionStrategy: 'designated' });
    const second = await join();
    const turn = first.prompt(PUSH);
    const requestId = await second.asked();
    await second.answer(requestId, 'allow');
    expect(await first.next('permission_forbidden')).toMatchObject({ reason: 'designated_mismatch' });
    await first.answer(requestId, 'reject');
    expect(await answersOf(first, turn)).toEqual(['reject']);
  });

  test('under local-only, a vote that came through a proxy is refused', async () => {
    const { first, join, local } = await setUp({ permissionStrategy: 'local-only' });
    const remote = await join({ headers: { 'x-forwarded-for': '127.0.0.1' } });
    const turn = first.prompt(PUSH);
    const requestId = await remote.asked();
    await remote.answer(requestId, 'allow');
    expect(await first.next('permission_forbidden')).toMatchObject({ reason: 'remote_not_allowed' });
    await (local ? await join(local) : first).answer(requestId, 'reject');
    expect(await answersOf(first, turn)).toEqual(['reject']);
  });

  test('leaving decides nothing, and whoever arrives is shown the request', async () => {
    const { api, first, join } = await setUp();
    void first.prompt(PUSH);
    const requestId = await first.asked();
    await first.leave();
    await expect.poll(async () => (await api.sessionStatus({ sessionId: first.sessionId })).clientCount).toBe(0);
    const late = await join();
    expect(await late.asked()).toBe(requestId);
    await late.answer(requestId, 'allow');
    expect(await answersOf(late, late.next('turn_complete').then(String))).toEqual(['allow']);
  });

  test('an option that was not offered, and the cancel sentinel, leave the request open', async () => {
    const { first } = await setUp();
    const turn = first.prompt(PUSH);
    const requestId = await first.asked();
    for (const optionId of ['maybe', '__cancelled__']) {
      await expect(first.vote(requestId, optionId)).rejects.toMatchObject({ code: 'invalid_option_id' });
    }
    await expect(first.vote('no-such-request', 'allow')).rejects.toMatchObject({ code: 'unknown_request' });
    await first.vote(requestId, null);
    expect(await answersOf(first, turn)).toEqual(['cancelled']);
  });

  test('cancelling the turn cancels its request, and a later vote is too late', async () => {
    const { first } = await setUp();
    const turn = first.prompt(PUSH);
    const requestId = await first.asked();
    await first.cancel();
    expect(await turn).toBe('cancelled');
    await expect(first.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'permission_already_resolved' });
    expect(await answersOf(first, turn)).toEqual(['cancelled']);
  });

  test('a request times out, and one with too few voters is cancelled at once', async () => {
    const { first, join } = await setUp({ ...CONSENSUS, consensusQuorum: 2, timeoutMs: 50 });
    expect(await answersOf(first, first.prompt(PUSH))).toEqual(['cancelled']);
    expect(await first.next('permission_resolved')).toMatchObject({ reason: 'no_quorum' });
    await join();
    expect(await answersOf(first, first.prompt(PUSH))).toEqual(['cancelled']);
    expect(await first.next('permission_resolved')).toMatchObject({ reason: 'timeout' });
  });

  test('a viewer only watches, and a requester cannot approve', async () => {
    const { first, joinAs } = await setUp();
    const [viewer, requester] = [await joinAs('vi', 'viewer'), await joinAs('rae', 'requester')];
    await expect(viewer.prompt({ say: 'hi' })).rejects.toMatchObject({ code: 'role_forbidden' });
    const turn = requester.prompt(PUSH);
    const requestId = await requester.asked();
    expect(await viewer.next('permission_request')).toMatchObject({ requestId });
    await expect(viewer.vote(requestId, null)).rejects.toMatchObject({ code: 'role_forbidden' });
    await expect(requester.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'role_forbidden' });
    await first.answer(requestId, 'reject');
    expect(await answersOf(requester, turn)).toEqual(['reject']);
  });

  test('a person is one voter, however many clients they attach', async () => {
    const { first, join, joinAs } = await setUp(CONSENSUS);
    const [twin, ana] = [await join(), await joinAs('ana', 'approver')];
    const turn = first.prompt(PUSH);
    const requestId = await first.asked();
    for (const client of [first, twin]) expect(await client.vote(requestId, 'allow')).toMatchObject({ votesNeeded: 1 });
    await ana.answer(requestId, 'allow');
    expect(await answersOf(first, turn)).toEqual(['allow']);
  });

  test('a guarded daemon closes the side routes', async () => {
    const { first } = await setUp(CONSENSUS);
    await expect(first.setMode('yolo')).rejects.toMatchObject({ code: 'mode_forbidden' });
    await expect(first.shell('true')).rejects.toMatchObject({ code: 'session_shell_disabled' });
    await first.setMode('plan');
    expect(await first.next('approval_mode_changed')).toMatchObject({ next: 'plan' });
    const turn = first.prompt(PUSH);
    const requestId = await first.asked();
    await expect(first.vote(requestId, 'always')).rejects.toMatchObject({ code: 'invalid_option_id' });
    await first.answer(requestId, 'reject');
    expect(await answersOf(first, turn)).toEqual(['reject']);
  });

  test('the shell runs for the owner alone', async () => {
    const { first, joinAs } = await setUp({}, ['--enable-session-shell']);
    expect(await first.shell('echo hi; exit 3')).toMatchObject({ exitCode: 3, output: 'hi\n' });
    await expect(first.shell(' ')).rejects.toMatchObject({ code: 'invalid_request' });
    await expect((await joinAs('ana', 'approver')).shell('true')).rejects.toMatchObject({ code: 'role_forbidden' });
  });

  test('the session outlives a failed turn and a dead agent', async () => {
    const { first } = await setUp();
    await expect(first.prompt({ fail: 'out of credit' })).rejects.toThrow('out of credit');
    await expect(first.prompt({ exit: 1 })).rejects.toMatchObject({ code: 'agent_lost' });
    expect(await first.prompt({ say: 'back' })).toBe('end_turn');
    expect(first.said()).toEqual(['back']);
  });

  test('closing a session cancels its request for everyone', async () => {
    const { first, join } = await setUp();
    const second = await join();
    void first.prompt(PUSH);
    await second.asked();
    await first.closeSession();
    expect(await second.next('permission_resolved')).toMatchObject({ reason: 'session_closed' });
    await second.next('session_closed');
    await expect(second.prompt({ say: 'hi' })).rejects.toMatchObject({ code: 'session_not_found' });
  });
}

/** What must hold for a client whichever transport it uses, and whatever stands behind the URL. */
export function describeBehaviour(start: Start): void {
  describe.each(Object.entries(TRANSPORTS))('%s', (_name, connect) => behaveOver(connect, start));
}
