import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { PresetName } from '../../src/agent/presets.ts';
import type { PermissionRequest } from '../../src/protocol/permissions.ts';
import type { DaemonEvent, EventData, EventType } from '../../src/sdk/index.ts';
import { type DaemonOptions, startDaemon, type TestDaemon } from '../../test/support/daemon.ts';
import { Member, type Watcher } from '../../test/support/member.ts';
import type { Files } from './recipes.ts';
import { createScratch, type Scratch } from './scratch.ts';

/** A real agent can take this long to start on a busy machine. */
const PATIENCE_MS = 120_000;

export const CONSENSUS = { permissionStrategy: 'consensus', consensusQuorum: 2 };

export type Verdict = 'allow_once' | 'reject_once';

export function optionOf({ options }: PermissionRequest, kind: Verdict): string {
  const option = options.find((candidate) => candidate.kind === kind);
  if (!option) throw new Error(`No ${kind} among ${JSON.stringify(options)}`);
  return option.optionId;
}

export const dataOf = <Type extends EventType>(events: readonly DaemonEvent[], type: Type) =>
  events.filter((event) => event.type === type).map(({ data }) => data as EventData[Type]);

/** `assent serve --agent NAME` under consensus, unless the options say otherwise. */
export function serveAgent(agent: PresetName, { home, env }: Scratch, options: DaemonOptions = {}) {
  const { policy = CONSENSUS } = options;
  const settings = { policy, agent: { callTimeoutMs: PATIENCE_MS } };
  return startDaemon({ home, env, settings, flags: ['--agent', agent], agent: [], ...options });
}

/** Two clients who share the session of a real agent. */
export class Team {
  #read = 0;
  #attempts = 0;

  private constructor(
    readonly scratch: Scratch,
    readonly daemon: TestDaemon,
    readonly ana: Member,
    readonly bo: Member,
    readonly watcher: Watcher,
  ) {}

  static async start(agent: PresetName, options: DaemonOptions & { files?: Files } = {}): Promise<Team> {
    const scratch = await createScratch(agent, options.files);
    return Team.join(scratch, await serveAgent(agent, scratch, options));
  }

  static async join(scratch: Scratch, daemon: TestDaemon, token?: string): Promise<Team> {
    const ana = await Member.attach(daemon.api(token));
    return new Team(scratch, daemon, ana, await ana.join(), await ana.watch());
  }

  path(name: string): string {
    return join(this.scratch.workspace, name);
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  /** What the model was last told of a tool call. */
  get lastResult(): string {
    return JSON.stringify(this.scratch.model.calls.findLast(({ result }) => result !== undefined)?.result);
  }

  async say(text: string): Promise<void> {
    await this.ana.api.prompt({ sessionId: this.ana.sessionId, prompt: [{ type: 'text', text }] }, this.ana.as);
  }

  /** Reads on to the next event of these types. A turn that ends before it fails the test at once. */
  async next<Type extends EventType>(...types: Type[]): Promise<Extract<DaemonEvent, { type: Type }>> {
    const stops: EventType[] = [...types, 'turn_complete', 'turn_error'];
    const find = () => this.watcher.events.findIndex(({ type }, index) => index >= this.#read && stops.includes(type));
    await expect.poll(find, { timeout: PATIENCE_MS, message: types.join(' or ') }).not.toBe(-1);
    this.#read = find() + 1;
    const event = this.watcher.events[this.#read - 1];
    expect(types, JSON.stringify(event?.data)).toContain(event?.type);
    return event as Extract<DaemonEvent, { type: Type }>;
  }

  /** Prompts, and returns the request that the agent raises. */
  async raise(text: string): Promise<PermissionRequest> {
    await this.say(text);
    return (await this.next('permission_request')).data;
  }

  /** Runs a whole turn, in which the team gives every request the same verdict. Returns the turn's events. */
  async turn(text: string, verdict: Verdict = 'reject_once', extra: { grant?: boolean } = {}): Promise<DaemonEvent[]> {
    const start = this.#read;
    await this.say(text);
    for (;;) {
      const event = await this.next('permission_request', 'turn_complete');
      if (event.type === 'turn_complete') return this.watcher.events.slice(start, this.#read);
      for (const member of [this.ana, this.bo].slice(0, event.data.quorum)) {
        await member.vote(event.data.requestId, optionOf(event.data, verdict), extra);
      }
    }
  }

  /** Has the model create a new file, with `directive` up to the path, and rejects whatever is asked. */
  async attempt(directive: string): Promise<{ asked: unknown[]; created: boolean }> {
    const name = `attempt-${++this.#attempts}`;
    const requests = dataOf(await this.turn(`[[${directive} ${this.path(name)}]]`), 'permission_request');
    return { asked: requests.map(({ toolCall }) => toolCall.kind), created: this.has(name) };
  }

  async expectToBeAsked(): Promise<void> {
    expect(await this.attempt('shell touch')).toEqual({ asked: ['execute'], created: false });
    expect(await this.attempt('write')).toEqual({ asked: ['edit'], created: false });
  }

  /** Agents connect to their MCP servers in the background, and offer the tools from some later turn on. */
  async awaitMcpServer(): Promise<void> {
    const offered = async () => {
      await this.turn('[[say ready]]');
      return this.scratch.model.calls.flatMap(({ offeredTools }) => offeredTools).join();
    };
    await expect.poll(offered, { interval: 200, timeout: 60_000 }).toContain('stamp');
  }

  /** The tool calls that were marked as having run without a request. */
  get unasked() {
    return dataOf(this.watcher.events, 'tool_call_unasked').map(({ toolCall }) => toolCall);
  }
}
