import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellRecords, storeWith } from '../audit/trail.ts';
import { runCli, scratchHome } from '../support/daemon.ts';

async function trail() {
  const { home, path, store } = await storeWith(shellRecords(6));
  const { seq, hash } = store.audit.head();
  const audit = (...args: string[]) => runCli(home, ['audit', '--state-dir', home, ...args]);
  const verifyText = (text: string | Buffer, ...flags: string[]) => {
    writeFileSync(join(home, 'export'), text);
    return audit('verify', join(home, 'export'), ...flags);
  };
  return { home, path, store, head: `${seq}:${hash}`, audit, verifyText };
}

const said = (code: number, text: string) => ({ code, stdout: expect.stringContaining(text) });

test('an export verifies as people re-save it, and gives the store’s head', async () => {
  const { head, audit, verifyText } = await trail();
  const text = (await audit('--json')).stdout;
  expect(await audit('verify')).toMatchObject(said(0, `--head ${head}`));
  for (const saved of [
    text.trimEnd(),
    `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`,
    text.replaceAll('":', '": ').replaceAll('é', '\\u00e9').replaceAll('\\u2028', '\u2028'),
  ]) {
    expect(await verifyText(saved, '--head', head)).toMatchObject(said(0, `--head ${head}`));
  }
  const inUtf16 = await verifyText(Buffer.from(`\ufeff${text}`, 'utf16le'));
  expect(inUtf16).toMatchObject({ code: 2, stderr: expect.stringContaining('in UTF-8') });
});

test('damage to an export is named', async () => {
  const { head, audit, verifyText } = await trail();
  const text = (await audit('--json')).stdout;
  const twoPeople = text.replace(/("seq":2,.*?)"person"/, '$1"person":"eve","person"');
  expect(await verifyText(text.replace('echo 2', 'echo 9'))).toMatchObject(said(1, 'entry 3 was changed'));
  expect(await verifyText(twoPeople)).toMatchObject(said(1, 'entry 2 was changed'));
  expect(await verifyText(text.replace(/^.*\n/, ''))).toMatchObject(said(1, 'entry 1 was removed'));
  expect(await verifyText(text.slice(0, -20))).toMatchObject(said(1, 'entry 6 was changed or cut short'));
  expect(await verifyText(text.replace(/.*\n$/, ''), '--head', head)).toMatchObject(said(1, 'the tail was cut'));
});

test.each([
  ["UPDATE audit SET body = replace(body, 'owner', 'eve') WHERE seq > 2", 'entry 3 was changed'],
  ["UPDATE audit SET body = 'null' WHERE seq = 6", 'entry 6 was changed'],
  ['DELETE FROM audit WHERE seq = 4', 'entry 4 was removed'],
  ['UPDATE audit SET seq = 9 WHERE seq = 2', 'entry 2 was reordered'],
  ['INSERT INTO audit SELECT -1, at, hash, body FROM audit WHERE seq = 1', 'entry 1 appears a second time'],
  ['DELETE FROM audit WHERE seq > 4', 'entries from 5 to the recorded head are missing'],
])('damage to a store is named: %s', async (sql, finding) => {
  const { path, store, head, audit } = await trail();
  store.database.exec(sql);
  expect(await audit('verify', path, '--head', head)).toMatchObject(said(1, finding));
});

test('a filtered, limited, empty or CSV export is called neither intact nor broken', async () => {
  const { audit, verifyText } = await trail();
  for (const filter of ['--limit=2', '--type=shell']) {
    expect(await verifyText((await audit('--json', filter)).stdout)).toMatchObject(said(2, 'is filtered'));
  }
  expect(await verifyText('')).toMatchObject(said(2, 'no entries'));
  const csv = await verifyText((await audit('--format', 'csv')).stdout);
  expect(csv).toMatchObject({ stdout: '', stderr: expect.stringContaining('--format jsonl') });
});

test('verifying creates and changes nothing', async () => {
  const { path, store, audit } = await trail();
  const folder = join(scratchHome(), 'odd ?#% name');
  mkdirSync(folder);
  expect((await audit('verify', folder)).stderr).toContain('There is no file');
  expect(readdirSync(folder)).toEqual([]);

  const copy = join(folder, 'assent.db');
  store.database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  const bytes = readFileSync(path);
  writeFileSync(copy, bytes);
  expect(await audit('verify', folder)).toMatchObject(said(0, 'Intact'));
  expect(readdirSync(folder)).toEqual(['assent.db']);
  expect(readFileSync(copy).equals(bytes)).toBe(true);

  store.database.exec('PRAGMA user_version = 99');
  expect((await audit('verify')).stderr).toContain('newer Assent');
});
