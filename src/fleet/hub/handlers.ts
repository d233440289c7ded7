import type { OperationName } from '../../protocol/operations/index.ts';
import { notificationHandlers, type PushDesk } from '../../sessions/handlers/notifications.ts';
import type { Handlers } from '../../sessions/handlers/types.ts';
import { HUB_CHAIN } from '../subjects.ts';
import { allNodesHandlers } from './all-nodes.ts';
import type { Fleet } from './fleet.ts';
import { forward, placeFor } from './forward.ts';
import { fleetPeopleHandlers } from './people.ts';

export interface HubContext {
  fleet: Fleet;
  push: PushDesk;
  baseUrl(): string;
  /** Throws if the hub's own settings are not valid. */
  reloadSettings(): void;
}

/** The node checks the role and the input of these, and audits what it refuses. */
export const BY_THE_SESSIONS_NODE = 'node';

type HubHandlers = { [Name in OperationName]: Handlers<HubContext>[Name] | typeof BY_THE_SESSIONS_NODE };

export const HUB_HANDLERS: HubHandlers = {
  resumeSession: BY_THE_SESSIONS_NODE,
  loadSession: BY_THE_SESSIONS_NODE,
  sessionStatus: BY_THE_SESSIONS_NODE,
  sessionHistory: BY_THE_SESSIONS_NODE,
  followSession: BY_THE_SESSIONS_NODE,
  heartbeat: BY_THE_SESSIONS_NODE,
  detach: BY_THE_SESSIONS_NODE,
  closeSession: BY_THE_SESSIONS_NODE,
  prompt: BY_THE_SESSIONS_NODE,
  cancelTurn: BY_THE_SESSIONS_NODE,
  setModel: BY_THE_SESSIONS_NODE,
  setMode: BY_THE_SESSIONS_NODE,
  setConfigOption: BY_THE_SESSIONS_NODE,
  runShell: BY_THE_SESSIONS_NODE,
  vote: BY_THE_SESSIONS_NODE,
  answerQuestion: BY_THE_SESSIONS_NODE,

  async createSession({ fleet }, caller, input) {
    const node = placeFor(fleet, input);
    const attachment = await forward(fleet, node, 'createSession', caller, input);
    fleet.directory.claim(attachment.sessionId, node.name);
    return attachment;
  },

  listNodes: ({ fleet }) => ({ nodes: fleet.nodes.summaries() }),

  listSessions({ fleet }, _caller, { cwd, size, cursor }) {
    const workspace = new Map(fleet.nodes.all.map((node) => [node.name, node.workspace]));
    const wanted = fleet.directory
      .sessions()
      .filter(
        ({ node = '', workspaceCwd }) => cwd === undefined || cwd === workspace.get(node) || cwd === workspaceCwd,
      );
    const older = wanted.filter(({ createdAt }) => cursor === undefined || Date.parse(createdAt) < cursor);
    // The cursor is a time, so a page takes in all sessions of its last millisecond.
    const lastAt = older[size - 1]?.createdAt ?? '';
    const sessions = older.filter(({ createdAt }) => createdAt >= lastAt);
    return { sessions, nextCursor: sessions.length < older.length ? `${Date.parse(lastAt)}` : undefined };
  },

  listPending: ({ fleet }) => fleet.inbox.state.snapshot(),

  followPending: ({ fleet }, { principal }) =>
    fleet.connections.feed(principal, HUB_CHAIN, (sink) => fleet.inbox.follow(sink)),

  listAudit({ fleet }, _caller, query) {
    if (query.node !== undefined && query.node !== HUB_CHAIN) fleet.nodes.known(query.node);
    return fleet.audit.page(query);
  },

  ...allNodesHandlers,
  ...fleetPeopleHandlers,
  ...notificationHandlers,
};
