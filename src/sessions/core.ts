import { AgentHost, type HostOptions } from '../agent/host.ts';
import { Authenticator } from '../identity/authenticator.ts';
import type { SecretMask } from '../identity/mask.ts';
import { People } from '../identity/people.ts';
import type { Log } from '../protocol/log.ts';
import type { Store } from '../store/store.ts';
import { Approvals } from './approvals/approvals.ts';
import { Grants } from './approvals/grants.ts';
import { Questions } from './approvals/questions.ts';
import { Connections } from './connections.ts';
import { LiveInbox } from './events/inbox.ts';
import { Guard } from './guard.ts';
import { type PushDesk, pushDeskOf } from './handlers/notifications.ts';
import { type Office, officeOf } from './office.ts';
import { Refusals } from './refusals.ts';
import { Registry } from './registry.ts';
import type { SessionSettings } from './settings.ts';
import { Shell } from './shell.ts';

export interface CoreOptions extends Pick<HostOptions, 'agent' | 'workspace' | 'env' | 'lockDir' | 'privatePaths'> {
  store: Store;
  settings: SessionSettings;
  /** Throws if the settings are not valid. */
  readSettings(warn: (message: string) => void): SessionSettings;
  /** Undefined on a tokenless daemon. */
  ownerToken: string | undefined;
  enableShell: boolean;
  /** Where people reach the daemon, for the links that it hands out. */
  baseUrl(): string;
  mask: SecretMask;
  log: Log;
}

/** The parts that there is one of in a daemon, and through which they reach each other. */
export class Core {
  settings: SessionSettings;
  readonly store: Store;
  readonly log: Log;
  readonly people: People;
  readonly authenticator: Authenticator;
  readonly office: Office;
  readonly push: PushDesk;
  readonly host: AgentHost;
  readonly inbox = new LiveInbox();
  readonly connections = new Connections(({ credentialHash }) => this.authenticator.confirm(credentialHash));
  readonly guard: Guard;
  readonly refusals: Refusals;
  readonly registry: Registry;
  readonly approvals: Approvals;
  readonly grants: Grants;
  readonly questions: Questions;
  readonly shell: Shell;

  constructor(readonly options: CoreOptions) {
    const { store, settings, log, mask, agent, workspace, env, lockDir, privatePaths } = options;
    this.settings = settings;
    this.store = store;
    this.log = log;
    this.people = new People(store.people);
    this.authenticator = new Authenticator(this.people, options.ownerToken);
    const callTimeoutMs = (): number => this.settings.agent.callTimeoutMs;
    this.host = new AgentHost({
      agent,
      workspace,
      env,
      lockDir,
      privatePaths,
      log,
      callTimeoutMs,
      redact: (text) => mask.text(text),
    });
    this.office = officeOf(this);
    this.push = pushDeskOf(this);
    this.guard = new Guard(this);
    this.refusals = new Refusals(store.audit);
    this.registry = new Registry(this);
    this.approvals = new Approvals(this);
    this.grants = new Grants(this);
    this.questions = new Questions(this);
    this.shell = new Shell(this);
  }
}
