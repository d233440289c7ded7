import { controlOf } from '../../agent/controls.ts';
import { SessionNotFoundError } from '../../protocol/errors.ts';
import type { EventBody } from '../../protocol/events.ts';
import { readHistory } from '../events/history.ts';
import { Reader } from '../events/reader.ts';
import type { Session } from '../session.ts';
import { summaryOf } from '../summary.ts';
import type { Handlers } from './types.ts';

function snapshotOf({ id: sessionId, record: { state } }: Session): EventBody {
  const currentModelId = controlOf(state, 'model').current ?? null;
  const currentApprovalMode = controlOf(state, 'mode').current ?? null;
  return {
    type: 'session_snapshot',
    data: { sessionId, currentModelId, currentApprovalMode, recordingDegraded: false },
  };
}

export const watchHandlers = {
  listSessions(core, _caller, { cwd, size, cursor }) {
    core.registry.resolveCwd(cwd);
    const { records, next } = core.store.sessions.page(size, cursor);
    return { sessions: records.map((record) => summaryOf(core, record)), nextCursor: next?.toString() };
  },

  sessionStatus(core, _caller, { sessionId }) {
    const { record, clients, log } = core.registry.get(sessionId);
    const [mode, model] = [controlOf(record.state, 'mode'), controlOf(record.state, 'model')];
    return {
      ...summaryOf(core, record),
      clients: clients.all.map(({ publicId, person, streams }) => ({
        publicClientId: publicId,
        person,
        connected: streams > 0,
      })),
      mode: mode.current,
      modes: mode.choices.filter(({ id }) => core.guard.allowsMode(id)),
      model: model.current,
      models: model.choices,
      state: record.state,
      lastEventId: log.storedId,
    };
  },

  sessionHistory({ store }, _caller, { sessionId, before = Number.POSITIVE_INFINITY, limit }) {
    if (!store.sessions.find(sessionId)) throw new SessionNotFoundError(sessionId);
    const lastEventId = store.events.newest(sessionId).lastId;
    const page = readHistory(store.events, sessionId, Math.min(before, lastEventId + 1), limit);
    return { ...page, lastEventId, eventEpoch: store.events.epoch };
  },

  followSession(core, caller, { sessionId, after, epoch, snapshot }) {
    const session = core.registry.get(sessionId);
    const client = session.clients.find(caller);
    const lastEventId = session.log.storedId;
    const recap = after === undefined ? core.inbox.recap(sessionId) : undefined;
    const feed = core.connections.feed(caller.principal, core.store.events.epoch, (sink) => {
      if (client) client.streams++;
      const reader = new Reader(session.log, lastEventId, core.store.events, sink, () => {
        session.touch();
        if (client) Object.assign(client, { streams: client.streams - 1, lastSeenAt: Date.now() });
      });
      if (snapshot === '1') reader.tell([snapshotOf(session)]);
      if (after !== undefined) reader.rewind({ after, epoch });
      reader.tell(recap ?? []);
      reader.catchUp();
      return reader;
    });
    return { ...feed, lastEventId: recap && lastEventId };
  },

  listPending: ({ inbox }) => inbox.state.snapshot(),

  followPending: (core, caller) =>
    core.connections.feed(caller.principal, core.store.events.epoch, (sink) => core.inbox.follow(sink)),
} satisfies Partial<Handlers>;
