import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { verifyChain } from '../../src/store/audit-chain.ts';
import { scratchHome, startDaemon, type TestDaemon } from '../support/daemon.ts';
import { daemonWithDecision, parseLines, shellRecords, storeWith } from './trail.ts';

const download = (daemon: TestDaemon, query: string, token = daemon.token) =>
  fetch(`${daemon.url}/audit/export?${query}`, { headers: { authorization: `Bearer ${token}` } });

async function daemonOn(records) {
  const home = scratchHome();
  const stateDir = join(home, 'state');
  mkdirSync(stateDir);
  await storeWith(records, stateDir);
  return startDaemon({ home, flags: ['--state-dir', stateDir] });
}

test('the route serves what the command prints, with filters', async () => {
  const { daemon } = await daemonWithDecision();
  for (const format of ['jsonl', 'csv']) {
    const response = await download(daemon, `format=${format}&person=ana&node=any`);
    expect(response.headers.get('content-disposition')).toBe(`attachment; filename="assent-audit.${format}"`);
    const text = await response.text();
    expect(text).toContain('looks fine');
    expect(text).toBe((await daemon.cli(['audit', '--format', format, '--person', 'ana'])).stdout);
  }
});

test('it takes an approver and a valid query', async () => {
  const daemon = await startDaemon();
  expect((await download(daemon, '', 'wrong')).status).toBe(401);
  expect((await download(daemon, 'format=csv', await daemon.addPerson('vi', 'viewer'))).status).toBe(403);
  expect((await download(daemon, 'format=xml')).status).toBe(400);
  expect((await download(daemon, 'since=yesterday')).status).toBe(400);
});

test('an export of many pages is one whole chain', async () => {
  const daemon = await daemonOn(shellRecords(2500));
  const { head } = await daemon.api().listAudit();
  const entries = parseLines(await (await download(daemon, 'node=any')).text());
  expect(await verifyChain(entries)).toEqual({ status: 'intact', head });
  expect((await (await download(daemon, 'format=csv')).text()).trim().split('\r\n')).toHaveLength(head.seq + 1);
});

test('a reader that waits holds the export back, so revoking them breaks it off', async () => {
  const daemon = await daemonOn(shellRecords(6000).map((record) => ({ ...record, command: 'x'.repeat(10_000) })));
  const stalled = await download(daemon, '', await daemon.addPerson('ana'));
  await (await download(daemon, '')).arrayBuffer();
  await daemon.api().revokePerson({ name: 'ana' });
  await expect(stalled.arrayBuffer()).rejects.toThrow();
});
