import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** A process may end while it is looked at, and another user's cannot be looked at. */
function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The processes that work in a test's own folder, which finds those that have lost their parent too. */
export const processesIn = (folder: string): number[] =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && orNothing(() => readlinkSync(`/proc/${name}/cwd`))?.startsWith(folder))
    .map(Number);

/** The daemon's child that is the agent, and not its watchdog. */
export function agentOf(daemonPid: number | undefined): number {
  const children = readFileSync(`/proc/${daemonPid}/task/${daemonPid}/children`, 'utf8').trim().split(' ');
  const pid = Number(children.find((child) => !readFileSync(`/proc/${child}/cmdline`, 'utf8').startsWith('/bin/sh')));
  if (!pid) throw new Error('The daemon runs no agent.');
  return pid;
}

/** The TCP ports on which this very process listens. */
export function listeningPorts(pid: number): number[] {
  const files = readdirSync(`/proc/${pid}/fd`).map((fd) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
  return readFileSync(`/proc/${pid}/net/tcp`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === '0A' && files.includes(`socket:[${fields[9]}]`))
    .map(([, address = '']) => Number.parseInt(address.slice(-4), 16));
}
