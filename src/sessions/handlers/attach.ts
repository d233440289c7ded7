import type { JsonObject } from '../../protocol/acp.ts';
import { SessionNotFoundError } from '../../protocol/errors.ts';
import type { ParsedInput } from '../../protocol/operations/index.ts';
import type { Attachment } from '../../protocol/operations/sessions.ts';
import { requireWellFormed } from '../clients.ts';
import type { Core } from '../core.ts';
import { readHistory } from '../events/history.ts';
import type { Caller } from '../interface.ts';
import { requireRole } from '../roles.ts';
import type { Session } from '../session.ts';
import type { Handlers } from './types.ts';

const ALREADY_RUNNING = 'Your MCP servers were left out: the session is already running without them.';

function attach(
  core: Core,
  caller: Caller,
  session: Session,
  attached: boolean,
  mcpServersOmitted?: string,
): Attachment {
  const { id: sessionId, record, prompts, log } = session;
  if (record.closed) throw new SessionNotFoundError(sessionId);
  return {
    sessionId,
    workspaceCwd: record.cwd,
    attached,
    ...session.clients.attach(caller),
    createdAt: record.createdAt,
    hasActivePrompt: prompts.running !== undefined,
    state: record.state,
    lastEventId: log.storedId,
    eventEpoch: core.store.events.epoch,
    mcpServersOmitted,
  };
}

function vetMcpServers(
  core: Core,
  caller: Caller,
  wanted: JsonObject[] = [],
): { passed: JsonObject[]; refusal?: string | undefined } {
  const refusal = wanted.length > 0 ? core.guard.mcpRefusal(caller) : undefined;
  return { passed: refusal ? [] : wanted, refusal };
}

async function resume(core: Core, caller: Caller, input: ParsedInput<'resumeSession'>): Promise<Attachment> {
  const { registry, store } = core;
  requireWellFormed(caller.clientId);
  registry.resolveCwd(input.cwd);
  const open = registry.find(input.sessionId);
  if (!open && store.sessions.find(input.sessionId)) requireRole(caller, 'requester');
  const session = open ?? (await registry.reopen(input.sessionId));

  const { passed, refusal } = vetMcpServers(core, caller, input.mcpServers);
  const { agent } = session;
  const tooLate = passed.length > 0 && agent.engaged && JSON.stringify(passed) !== JSON.stringify(agent.mcpServers);
  if (passed.length > 0 && !agent.engaged) agent.mcpServers = passed;
  return attach(core, caller, session, open !== undefined, tooLate ? ALREADY_RUNNING : refusal);
}

export const attachHandlers = {
  async createSession(core, caller, { sessionScope, cwd, mcpServers }) {
    requireWellFormed(caller.clientId);
    const { passed, refusal } = vetMcpServers(core, caller, mcpServers);
    const founding = { cwd: core.registry.resolveCwd(cwd), createdBy: caller.principal.person, mcpServers: passed };
    const isWorkspacesOwn = sessionScope === 'single' && founding.cwd === core.options.workspace;
    if (!isWorkspacesOwn) requireRole(caller, 'requester');
    const { session, attached } =
      sessionScope === 'single'
        ? await core.registry.joinShared(founding)
        : { session: await core.registry.create(founding), attached: false };
    return attach(core, caller, session, attached, attached && passed.length > 0 ? ALREADY_RUNNING : refusal);
  },

  resumeSession: resume,

  async loadSession(core, caller, input) {
    const attachment = await resume(core, caller, input);
    const { sessionId, lastEventId } = attachment;
    const { events, hasMore } = readHistory(core.store.events, sessionId, lastEventId + 1, Number.POSITIVE_INFINITY);
    const finished = events.findLastIndex(({ type }) => type === 'turn_complete' || type === 'turn_error') + 1;
    const [compactedReplay, liveJournal] = [events.slice(0, finished), events.slice(finished)];
    return { ...attachment, compactedReplay, liveJournal, historyHasMore: hasMore };
  },

  heartbeat({ registry }, caller, { sessionId }) {
    const { client } = registry.get(sessionId).clients.identify(caller);
    return { sessionId, clientId: caller.clientId, publicClientId: client, lastSeenAt: Date.now() };
  },

  detach({ registry }, caller, { sessionId }) {
    requireWellFormed(caller.clientId);
    registry.find(sessionId)?.clients.detach(caller);
  },

  closeSession({ registry }, caller, { sessionId }) {
    const session = registry.get(sessionId);
    const { shared, createdBy } = session.record;
    if (shared || createdBy !== caller.principal.person) requireRole(caller, 'approver');
    return registry.close(session, session.clients.identify(caller));
  },
} satisfies Partial<Handlers>;
