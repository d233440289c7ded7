import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type ServeOptions, serve } from '../../src/index.ts';
import { type AssentClient, createClient, type Input } from '../../src/sdk/index.ts';
import { type DaemonOptions, scratchHome, startDaemon, TOKEN } from '../support/daemon.ts';
import { Member, type Watcher } from '../support/member.ts';
import { SCRIPTED_AGENT } from '../support/paths.ts';

export const CONSENSUS = { permissionStrategy: 'consensus' };
export const SHELL = ['--enable-session-shell'];

/** A daemon, and one client of the owner's that watches the shared session. */
export async function scene(options: DaemonOptions = {}) {
  const daemon = await startDaemon(options);
  const api = daemon.api();
  const me = await Member.attach(api);
  const marker = join(daemon.workspace, 'marker');
  return { daemon, api, me, sessionId: me.sessionId, watcher: await me.watch(), marker };
}

/** The same, with the approvers ana and bo and the requester rae attached too. */
export async function team(options: DaemonOptions = {}) {
  const base = await scene(options);
  const enter = async (name: string, role?: 'requester') =>
    base.me.join(base.daemon.api(await base.daemon.addPerson(name, role)));
  return { ...base, ana: await enter('ana'), bo: await enter('bo'), rae: await enter('rae', 'requester') };
}

export function libraryOptions(home = scratchHome()): ServeOptions {
  return {
    port: 0,
    token: TOKEN,
    workspace: join(home, 'workspace'),
    agentCommand: [process.execPath, SCRIPTED_AGENT],
    env: { PATH: process.env.PATH, HOME: home },
    log: () => {},
  };
}

/** A daemon in this process, for what cannot be arranged from outside. */
export async function embedded(options: ServeOptions = {}) {
  const daemon = await serve({ ...libraryOptions(), ...options });
  onTestFinished(() => daemon.close());
  const caller = { principal: daemon.sessions.authenticate(daemon.token, 'test'), address: 'test', loopback: true };
  return { daemon, caller, sessions: daemon.sessions, api: createClient(daemon) };
}

export const refused = (call: Promise<unknown>, code: string, details: object = {}) =>
  expect(call).rejects.toMatchObject({ code, details });

export const forbidden = (call: Promise<unknown>, reason = 'designated_mismatch') =>
  refused(call, 'permission_forbidden', { reason });

export const audit = async (api: AssentClient, filter: Input<'listAudit'> = {}) =>
  (await api.listAudit(filter)).entries;

export const say = (member: Member, text: string, idempotencyKey?: string) =>
  member.api.prompt(
    { sessionId: member.sessionId, prompt: [{ type: 'text', text }] },
    { ...member.as, idempotencyKey },
  );

/** The agent's pid and environment, and the calls that it has been sent. */
export async function agentReport(member: Member, watcher: Watcher) {
  await member.prompt({ report: true });
  const report = await watcher.report();
  const paramsOf = (name: string) => report.received.filter(({ method }) => method === name).map((call) => call.params);
  return { ...report, paramsOf };
}

export const linesOf = (file: string): string[] =>
  existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];

/** A zombie counts as gone: in a container, nothing may be there to reap it. */
export function isRunning(pid: number | string): boolean {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
