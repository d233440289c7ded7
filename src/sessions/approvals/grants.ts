import { digest, newPublicId } from '../../identity/secrets.ts';
import type { PermissionRequestRecord } from '../../permissions/types.ts';
import { isObject, stringOf, type ToolCall } from '../../protocol/acp.ts';
import type { Actor } from '../../protocol/audit.ts';
import { AssentError } from '../../protocol/errors.ts';
import type { Decision } from '../../protocol/events.ts';
import { MAX_GRANTS_PER_SESSION } from '../../protocol/limits.ts';
import { allowOnce } from '../../protocol/options.ts';
import type { Grant, PermissionOption } from '../../protocol/permissions.ts';
import { diffsOf } from '../../protocol/tool-call.ts';
import { originOf } from '../clients.ts';
import type { Core } from '../core.ts';
import type { Session } from '../session.ts';
import { subjectIn } from './triage.ts';

/** A model words these anew each time, and they change nothing about what a command does. */
const COMMENTARY = ['description', 'justification'];

function inputOf({ kind, rawInput }: ToolCall): unknown {
  if (!isObject(rawInput)) return rawInput ?? undefined;
  const entries = Object.entries(rawInput).filter(([key]) => kind !== 'execute' || !COMMENTARY.includes(key));
  return entries.length > 0 ? entries.sort(([one], [other]) => one.localeCompare(other)) : undefined;
}

/** "Allow exactly this again in this session", approved as the request itself was. */
export class Grants {
  /** By session, then by the hash of the action. */
  readonly #bySession = new Map<string, Map<string, Grant>>();

  constructor(private readonly core: Core) {
    for (const { actionHash, grant } of core.store.grants.all()) this.#remember(actionHash, grant);
  }

  get all(): Grant[] {
    return [...this.#bySession.values()].flatMap((grants) => [...grants.values()]);
  }

  /** Whether the call shows enough to be told from any other. A title alone does not. */
  canCover(toolCall: ToolCall, options: PermissionOption[]): boolean {
    const titleIsCommand = toolCall.kind === 'execute' && this.core.options.agent.preset?.titleIsCommand === true;
    const isDistinct = titleIsCommand || inputOf(toolCall) !== undefined || diffsOf(toolCall).length > 0;
    return isDistinct && allowOnce(options) !== undefined;
  }

  requireRoom(sessionId: string): void {
    if ((this.#bySession.get(sessionId)?.size ?? 0) < MAX_GRANTS_PER_SESSION) return;
    const message = `This session has ${MAX_GRANTS_PER_SESSION} grants. Revoke one, or vote without a grant.`;
    throw new AssentError('limit_exceeded', message, { limit: MAX_GRANTS_PER_SESSION });
  }

  covering(session: Session, record: PermissionRequestRecord): Grant | undefined {
    const grants = this.#bySession.get(session.id);
    return record.grantable && grants?.size ? grants.get(this.#hash(session, record)) : undefined;
  }

  makeIfAsked(
    session: Session,
    record: PermissionRequestRecord,
    { outcome, votes }: Decision,
    devices?: string[],
  ): void {
    const allow = allowOnce(record.options ?? []);
    if (!record.grantable || outcome.outcome !== 'selected' || outcome.optionId !== allow?.optionId) return;
    const deciding = votes.filter(({ optionId }) => optionId === outcome.optionId);
    if (deciding.length === 0 || !deciding.every((vote) => vote.grant) || session.log.ended) return;
    const actionHash = this.#hash(session, record);
    const existing = this.#bySession.get(session.id);
    if (existing?.has(actionHash) || (existing?.size ?? 0) >= MAX_GRANTS_PER_SESSION) return;

    const { sessionId, requestId, toolCall } = record;
    const grant: Grant = {
      grantId: newPublicId('grant_'),
      sessionId,
      requestId,
      title: this.core.options.mask.text(
        subjectIn(this.core, session, toolCall ?? {}).command ?? stringOf(toolCall?.title),
      ),
      grantedBy: [...new Set(deciding.flatMap(({ person }) => person ?? []))],
      devices,
      createdAt: new Date().toISOString(),
    };
    this.#remember(actionHash, grant);
    this.core.store.grants.insert({ grant, actionHash });
    this.core.store.audit.append({ type: 'grant_made', ...grant });
    session.log.append({ type: 'grant_made', data: grant });
  }

  /** Returns how many it revoked. */
  revokeWhere(matches: (grant: Grant) => boolean, by: Actor): number {
    let count = 0;
    for (const [sessionId, grants] of this.#bySession) {
      for (const [actionHash, grant] of grants) {
        if (!matches(grant)) continue;
        const { grantId, requestId, title } = grant;
        count++;
        grants.delete(actionHash);
        this.core.store.grants.delete(grantId);
        this.core.store.audit.append({ type: 'grant_revoked', sessionId, requestId, ...by, grantId, title });
        this.core.registry
          .find(sessionId)
          ?.log.append({ type: 'grant_revoked', data: { sessionId, grantId } }, originOf(by));
      }
      if (grants.size === 0) this.#bySession.delete(sessionId);
    }
    return count;
  }

  #remember(actionHash: string, grant: Grant): void {
    this.#bySession.set(grant.sessionId, (this.#bySession.get(grant.sessionId) ?? new Map()).set(actionHash, grant));
  }

  /** The terms are part of it, so that a grant does not outlast a change to who must approve the action. */
  #hash(
    session: Session,
    { toolCall = {}, terms, originatorPerson, originatorClientId }: PermissionRequestRecord,
  ): string {
    const { kind, command, paths } = subjectIn(this.core, session, toolCall);
    const input = inputOf(toolCall);
    const tool = [toolCall.name, toolCall._meta?.toolName, command === undefined && toolCall.title];
    const action = [
      kind,
      tool,
      command,
      input ?? toolCall.content,
      diffsOf(toolCall),
      paths.map(({ absolute }) => absolute),
    ];
    const { anyoneInvited } = this.core.people;
    const dependsOnPrompter = terms?.policy === 'designated' || terms?.selfApproval === false;
    const prompter = dependsOnPrompter && (anyoneInvited ? originatorPerson : originatorClientId);
    return digest(JSON.stringify([action, terms, anyoneInvited, prompter]));
  }
}
