import { PRESETS } from '../../agent/presets.ts';
import type { PolicyConfig } from '../../permissions/policy-config.ts';
import { type Route, Rulebook, type Verdict } from '../../permissions/rules/rulebook.ts';
import type { Subject } from '../../permissions/rules/subject.ts';
import type { Grounds, PermissionRequestRecord, PermissionResolution, Terms } from '../../permissions/types.ts';
import type { ToolCall } from '../../protocol/acp.ts';
import { MAX_PENDING_PER_SESSION } from '../../protocol/limits.ts';
import { allowOnce, rejectOnce } from '../../protocol/options.ts';
import type { PermissionOption } from '../../protocol/permissions.ts';
import type { CancelReason } from '../../protocol/policies.ts';
import { OWNER } from '../../protocol/roles.ts';
import type { Core } from '../core.ts';
import { subjectOf } from '../evidence.ts';
import type { Session } from '../session.ts';

interface Settled {
  resolution: PermissionResolution;
  grounds: Grounds;
}

/** Whichever agent runs now, another may run in this workspace later. */
export const PERMISSION_FILES = Object.values(PRESETS).flatMap((preset) => preset.permissionFiles);

const cancelled = (reason: CancelReason, grounds: Grounds): Settled => ({
  resolution: { kind: 'cancelled', reason },
  grounds,
});
const chosen = ({ optionId }: PermissionOption, grounds: Grounds): Settled => ({
  resolution: { kind: 'option', optionId },
  grounds,
});

/** qwen puts its questions to the user in the form of a permission request. */
const isQuestion = ({ kind, _meta }: ToolCall): boolean => kind === 'think' && Array.isArray(_meta?.qwenQuestions);

function defaultRoute({ permissionStrategy, consensusQuorum, approvers }: PolicyConfig): Route {
  return { policy: permissionStrategy, quorum: consensusQuorum, approvers };
}

export const rulebookFor = (policy: PolicyConfig): Rulebook => new Rulebook(policy.rules, defaultRoute(policy));

export function subjectIn(core: Core, session: Session, toolCall: ToolCall): Subject {
  const { workspace, agent } = core.options;
  const titleIsCommand = agent.preset?.titleIsCommand ?? false;
  return subjectOf(toolCall, { workspace, cwd: session.record.cwd, titleIsCommand, permissionFiles: PERMISSION_FILES });
}

/** Works out, as a request arrives, whether it is settled at once or under which terms people decide it. */
export class Triage {
  #compiled: { policy: PolicyConfig; rulebook: Rulebook } | undefined;

  constructor(private readonly core: Core) {}

  assess(
    session: Session,
    requestId: string,
    toolCall: ToolCall,
    agentOptions: PermissionOption[],
  ): { record: PermissionRequestRecord; settled: Settled | undefined } {
    const options = this.core.guard.offered(agentOptions);
    const question = isQuestion(toolCall);
    const origin = session.prompts.latest?.origin;
    const record: PermissionRequestRecord = {
      requestId,
      sessionId: session.id,
      promptId: origin?.promptId,
      originatorClientId: origin?.originatorClientId,
      originatorPerson: origin?.person,
      issuedAtMs: Date.now(),
      allowedOptionIds: new Set(options.map(({ optionId }) => optionId)),
      toolCall,
      options,
      question: question || undefined,
      grantable: !question && this.core.grants.canCover(toolCall, options),
    };
    const verdict = this.#verdictOn(session, record, toolCall);
    const ruled = verdict?.then === 'ask' && !question ? verdict : undefined;
    record.terms = question
      ? { policy: 'first-responder' }
      : this.#termsFor(ruled?.route ?? defaultRoute(this.core.settings.policy));
    record.rule = ruled?.rule;
    return { record, settled: this.#obstacle(session) ?? this.#standingAnswer(session, record, verdict) };
  }

  #verdictOn(session: Session, record: PermissionRequestRecord, toolCall: ToolCall): Verdict | undefined {
    const { policy } = this.core.settings;
    if (policy.rules.length === 0) return undefined;
    if (this.#compiled?.policy !== policy) this.#compiled = { policy, rulebook: rulebookFor(policy) };
    const majorityOf = (approvers: Route['approvers']): number =>
      this.core.approvals.mediator.draftBallot({ ...record, terms: this.#termsFor({ policy: 'consensus', approvers }) })
        .quorum;
    return this.#compiled.rulebook.judge(subjectIn(this.core, session, toolCall), majorityOf);
  }

  #termsFor(route: Route): Terms {
    const { selfApproval, veto } = this.core.settings.policy;
    // Until someone is invited the voters are clients, and every client is the owner's.
    const namesEveryClient = !this.core.people.anyoneInvited && route.approvers?.includes(OWNER);
    return { selfApproval, veto, ...route, approvers: namesEveryClient ? undefined : route.approvers };
  }

  /** Why the request cannot be put to anyone. */
  #obstacle(session: Session): Settled | undefined {
    const { store, approvals } = this.core;
    if (store.journal.failure) return cancelled('agent_lost', { message: store.journal.failure.message });
    if (session.log.ended) return cancelled('session_closed', { message: 'The session was closed.' });
    if (session.prompts.latest?.cancelled) return cancelled('agent_cancelled', { message: 'The turn was cancelled.' });
    if (approvals.pendingIn(session.id) < MAX_PENDING_PER_SESSION) return undefined;
    return cancelled('agent_cancelled', { message: `${MAX_PENDING_PER_SESSION} requests are already waiting here.` });
  }

  /** The answer that a rule or a grant gives. */
  #standingAnswer(
    session: Session,
    record: PermissionRequestRecord,
    verdict: Verdict | undefined,
  ): Settled | undefined {
    const { options = [] } = record;
    if (verdict?.then === 'deny' || verdict?.then === 'refuse') {
      const grounds = { rule: verdict.rule, message: verdict.then === 'refuse' ? verdict.message : undefined };
      const reject = rejectOnce(options);
      return reject ? chosen(reject, grounds) : cancelled('agent_cancelled', grounds);
    }
    const allow = record.question ? undefined : allowOnce(options);
    if (!allow) return undefined;
    if (verdict?.then === 'allow') return chosen(allow, { rule: verdict.rule });
    const grant = this.core.grants.covering(session, record);
    return grant && chosen(allow, { rule: `grant ${grant.grantId} (by ${grant.grantedBy.join(', ')})` });
  }
}
