import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { AuditRecord } from '../../src/protocol/audit.ts';
import { Store } from '../../src/store/store.ts';
import { scratchHome, startDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';

/** A store in a scratch home that holds these records. */
export async function storeWith(records: AuditRecord[], home = scratchHome()) {
  const path = join(home, 'assent.db');
  const store = new Store(path);
  onTestFinished(() => store.close());
  for (const record of records) store.audit.append(record);
  await store.journal.settled();
  return { home, path, store };
}

export const shellRecords = (count: number): AuditRecord[] =>
  Array.from({ length: count }, (_, n) => ({ type: 'shell', person: 'owner', command: `echo ${n} é\u2028😀` }));

/** A daemon on which the owner asked for `command`, and ana and then bo allowed it. */
export async function daemonWithDecision(command = 'git push', comment = 'looks fine') {
  const daemon = await startDaemon({ policy: { permissionStrategy: 'consensus', consensusQuorum: 2 } });
  const tokens = { ana: await daemon.addPerson('ana'), bo: await daemon.addPerson('bo') };
  const owner = await Member.attach(daemon.api());
  const watcher = await owner.watch();
  const requestId = await owner.raise(watcher, { ask: command });
  await (await owner.join(daemon.api(tokens.ana))).vote(requestId, 'allow', { comment });
  await (await owner.join(daemon.api(tokens.bo))).vote(requestId, 'allow');
  await watcher.report();
  return { daemon, tokens, requestId, sessionId: owner.sessionId };
}

export const parseLines = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
