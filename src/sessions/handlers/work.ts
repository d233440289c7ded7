import { categoryOf, controlOf } from '../../agent/controls.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import type { Output, ParsedInput } from '../../protocol/operations/index.ts';
import { actorOf, originOf } from '../clients.ts';
import type { Core } from '../core.ts';
import type { Caller } from '../interface.ts';
import { requireRole } from '../roles.ts';
import type { Handlers } from './types.ts';

async function setMode(
  core: Core,
  caller: Caller,
  { sessionId, mode }: ParsedInput<'setMode'>,
): Promise<Output<'setMode'>> {
  const session = core.registry.get(sessionId);
  const actor = session.clients.identify(caller);
  core.guard.checkMode(mode);
  let previous: string | undefined;
  await session.agent.change(actor, async (agent) => {
    const { current, choices } = controlOf(agent.state, 'mode');
    const allowed = choices.map(({ id }) => id);
    if (!allowed.includes(mode)) {
      const message = `The agent has no mode "${mode}". Its modes are: ${allowed.join(', ') || 'none'}.`;
      throw new AssentError('invalid_approval_mode', message, { allowed });
    }
    core.guard.checkMode(mode);
    previous = current;
    await agent.choose('mode', mode);
  });
  return { sessionId, mode, previous, persisted: false };
}

async function setModel(
  core: Core,
  caller: Caller,
  { sessionId, modelId }: ParsedInput<'setModel'>,
): Promise<Output<'setModel'>> {
  const { clients, agent: link, log } = core.registry.get(sessionId);
  const actor = clients.identify(caller);
  await link
    .change(actor, (agent) => agent.choose('model', modelId))
    .catch((error: unknown) => {
      const data = { sessionId, requestedModelId: modelId, error: messageOf(error) };
      log.append({ type: 'model_switch_failed', data }, originOf(actor));
      throw error;
    });
  log.append({ type: 'model_switched', data: { sessionId, modelId } }, originOf(actor));
  return {};
}

export const workHandlers = {
  prompt({ registry, store }, caller, { sessionId, prompt }) {
    const { clients, prompts, log } = registry.get(sessionId);
    const lastEventId = log.lastId;
    const promptId = prompts.submit(prompt, clients.identify(caller));
    return { promptId, lastEventId, eventEpoch: store.events.epoch };
  },

  cancelTurn({ registry }, caller, { sessionId }) {
    const { clients, prompts } = registry.get(sessionId);
    prompts.cancel(clients.identify(caller));
  },

  setMode,

  setModel,

  async setConfigOption(core, caller, { sessionId, configId, value }) {
    const session = core.registry.get(sessionId);
    const options = session.record.state.configOptions ?? [];
    const option = options.find(({ id }) => id === configId);
    const category = option ? categoryOf(option) : configId;
    const isFirstOfItsKind = option === options.find((other) => categoryOf(other) === category);

    if (category === 'model' && isFirstOfItsKind) await setModel(core, caller, { sessionId, modelId: String(value) });
    else if (category === 'mode' && isFirstOfItsKind) {
      requireRole(caller, 'approver');
      await setMode(core, caller, { sessionId, mode: String(value) });
    } else {
      const actor = session.clients.identify(caller);
      if (category !== 'thought_level') {
        requireRole(caller, 'approver');
        core.guard.checkConfigOption(configId);
      }
      if (!option) throw new AssentError('invalid_request', `configId: the agent has no option "${configId}"`);
      await session.agent.change(actor, (agent) => agent.setConfigOption(configId, value));
      core.store.audit.append({
        type: 'mode_changed',
        sessionId,
        ...actor,
        configId,
        previous: option.currentValue,
        next: value,
      });
    }
    return { configOptions: session.record.state.configOptions ?? [] };
  },

  runShell: ({ shell }, caller, input) => shell.run(caller, input),

  vote: ({ approvals }, caller, input) => approvals.vote(caller, input),

  answerQuestion({ registry, questions }, caller, { sessionId, questionId, ...answer }) {
    const session = registry.get(sessionId);
    questions.answer(session, questionId, answer, session.clients.identify(caller));
    return {};
  },

  listGrants: ({ grants }, _caller, { sessionId }) => ({
    grants: grants.all.filter((grant) => sessionId === undefined || grant.sessionId === sessionId),
  }),

  revokeGrant({ grants }, caller, { grantId }) {
    if (grants.revokeWhere((grant) => grant.grantId === grantId, actorOf(caller)) > 0) return;
    throw new AssentError('grant_not_found', 'There is no such grant. GET /grants lists them.', { grantId });
  },
} satisfies Partial<Handlers>;
