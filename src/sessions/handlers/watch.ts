import { controlOf } from '../../agent/controls.ts';
import { SessionNotFoundError } from '../../protocol/errors.ts';
import type { EventBody } from '../../protocol/events.ts';
import type { SessionSummary } from '../../protocol/operations/sessions.ts';
import type { SessionRecord } from '../../store/sessions.ts';
import type { Core } from '../core.ts';
import { readHistory } from '../events/history.ts';
import { Reader } from '../events/reader.ts';
import type { Caller, Feed, Sink, Subscription } from '../interface.ts';
import type { Session } from '../session.ts';
import type { Handlers } from './types.ts';

function summaryOf({ registry, store, inbox }: Core, record: SessionRecord): SessionSummary {
  const { id: sessionId, cwd, createdAt, createdBy, displayName, shared, closed } = record;
  const pending = inbox.requestsIn(sessionId);
  return {
    sessionId,
    workspaceCwd: cwd,
    createdAt,
    updatedAt: new Date(store.events.newest(sessionId).storedAt ?? createdAt).toISOString(),
    createdBy,
    displayName,
    shared,
    closed,
    clientCount: store.sessions.clientCount(sessionId),
    hasActivePrompt: registry.peek(sessionId)?.prompts.running !== undefined,
    isWaitingForPermission: pending.length > 0,
    pendingInteractions: pending.map(({ requestId, issuedAt, toolCall, options }) => ({
      requestId,
      kind: 'permission',
      createdAt: new Date(issuedAt).toISOString(),
      action: { type: toolCall.kind, title: toolCall.title },
      options: options.map(({ optionId, name, kind }) => ({ optionId, label: name, kind })),
    })),
  };
}

function snapshotOf({ id: sessionId, record: { state } }: Session): EventBody {
  const currentModelId = controlOf(state, 'model').current ?? null;
  const currentApprovalMode = controlOf(state, 'mode').current ?? null;
  return {
    type: 'session_snapshot',
    data: { sessionId, currentModelId, currentApprovalMode, recordingDegraded: false },
  };
}

/** A feed that counts against its caller's limit, and ends when their credential is revoked. */
function feedFor(core: Core, { principal }: Caller, subscribe: (sink: Sink) => Subscription): Feed {
  core.connections.requireRoom(principal);
  const open = (sink: Sink): Subscription => {
    core.authenticator.confirm(principal.credentialHash);
    const stopWatching = core.connections.add(principal, () => {
      subscription.close();
      sink.end();
    });
    const end = (): void => {
      stopWatching();
      sink.end();
    };
    const subscription = subscribe({ write: (batch) => sink.write(batch), end });
    const close = (): void => {
      stopWatching();
      subscription.close();
    };
    return { resume: () => subscription.resume(), close };
  };
  return { epoch: core.store.events.epoch, open };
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
    const feed = feedFor(core, caller, (sink) => {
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

  followPending: (core, caller) => feedFor(core, caller, (sink) => core.inbox.follow(sink)),
} satisfies Partial<Handlers>;
