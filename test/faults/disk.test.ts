import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { type DaemonOptions, runCli, scratchHome, startDaemon, type TestDaemon } from '../support/daemon.ts';
import { Member } from '../support/member.ts';
import {
  expectToApprove,
  follow,
  linesOf,
  peakMb,
  rawStream,
  startSession,
  storedEvents,
  wholeAudit,
} from './support.ts';

const DISK_MB = 64;
const onSmallDisk = (folder: string) => [
  ...['unshare', '--map-root-user', '--mount', 'sh', '-c'],
  ...[`mount -t tmpfs -o size=${DISK_MB}m disk "$0" && exec "$@"`, folder],
];
const fillerOf = ({ child, stateDir }: TestDaemon) => `/proc/${child.pid}/root${stateDir}/filler`;
const limitFiles = ({ child }: TestDaemon, bytes: string) =>
  execFileSync('prlimit', [`-p${child.pid}`, `--fsize=${bytes}:`]);

/** Needs no root, but a system that lets this user make namespaces. */
function whyNoMount(): string | undefined {
  const { status, stderr, error } = spawnSync('unshare', [...onSmallDisk(tmpdir()).slice(1), 'true']);
  return status === 0 ? undefined : `cannot mount a small disk: ${error?.message ?? stderr}`.trim();
}

const DISKS = [
  {
    name: 'a full disk',
    obstacle: whyNoMount(),
    cause: /disk is full/,
    options(): DaemonOptions {
      const home = scratchHome();
      const stateDir = join(home, 'disk');
      mkdirSync(stateDir);
      return { home, wrapper: onSmallDisk(stateDir), flags: ['--state-dir', stateDir] };
    },
    fill: (daemon) => expect(() => writeFileSync(fillerOf(daemon), Buffer.alloc(DISK_MB * 2 ** 20))).toThrow(/ENOSPC/),
    free: (daemon) => rmSync(fillerOf(daemon)),
  },
  {
    name: 'a disk that fails to write',
    cause: /disk I\/O error/,
    options: (): DaemonOptions => ({}),
    fill: (daemon) => limitFiles(daemon, '1'),
    free: (daemon) => limitFiles(daemon, 'unlimited'),
  },
];

for (const disk of DISKS) {
  if (disk.obstacle) console.warn(`The tests of ${disk.name} are skipped: ${disk.obstacle}`);
  describe(disk.name, () => {
    beforeEach(({ skip }) => skip(disk.obstacle !== undefined, disk.obstacle));

    const recovery = async (daemon: TestDaemon) => {
      disk.free(daemon);
      await expect.poll(() => daemon.api().deepHealth()).toMatchObject({ status: 'ok' });
    };

    test('turns a vote into a cancellation, names the cause, and is survived', async () => {
      const { daemon, owner, watcher, sessionId } = await startSession(disk.options());
      const touch = join(daemon.workspace, 'marker');
      const requestId = await owner.raise(watcher, { touch });
      const before = await wholeAudit(owner.api);
      disk.fill(daemon);

      const refusal = { code: 'store_unavailable', message: expect.stringMatching(disk.cause) };
      await expect(owner.vote(requestId, 'allow')).rejects.toMatchObject(refusal);
      await expect(owner.prompt({ say: 'more' })).rejects.toMatchObject(refusal);
      expect((await watcher.next('stream_error')).data.error).toMatch(disk.cause);
      expect(await owner.api.deepHealth()).toMatchObject({ status: 'degraded', storeError: refusal.message });
      await expect.poll(() => daemon.output).toMatch(disk.cause);
      expect(await wholeAudit(owner.api)).toEqual(before);

      await recovery(daemon);
      expect((await watcher.report()).answers).toEqual(['cancelled']);
      expect(existsSync(touch)).toBe(false);
      expect(await wholeAudit(owner.api, { type: 'decision' })).toMatchObject([{ requestId, outcome: 'cancelled' }]);
      expect(await storedEvents(owner.api, sessionId)).toEqual(watcher.events.filter(({ id }) => id));
      await expectToApprove(owner);
    });

    test('stops the approvals of a rule', async () => {
      const policy = { rules: [{ command: 'ls', then: 'allow' }] };
      const { daemon, owner, watcher, sessionId } = await startSession({ ...disk.options(), policy });
      const touch = join(daemon.workspace, 'marker');
      await owner.prompt({ ask: 'ls', times: 1e9, touch });
      await watcher.next('permission_resolved');
      disk.fill(daemon);
      await watcher.next('stream_error');
      const allowed = await wholeAudit(owner.api, { type: 'decision', outcome: 'allowed' });
      await expect.poll(() => linesOf(touch).length).toBe(allowed.length);

      await recovery(daemon);
      await owner.api.cancelTurn({ sessionId });
      await watcher.next('turn_complete');
      expect(await wholeAudit(owner.api, { type: 'decision', outcome: 'allowed' })).toHaveLength(linesOf(touch).length);
    });

    test('holds a streaming agent back, and loses none of its output', async () => {
      const daemon = await startDaemon(disk.options());
      const owner = await Member.attach(daemon.api());
      const progress = follow(await rawStream(daemon, owner.sessionId), 0);
      await owner.prompt({ say: 'first' }, { sleep: 500 }, { stream: 60_000 });
      disk.fill(daemon);
      await expect.poll(() => owner.api.deepHealth()).toMatchObject({ status: 'degraded' });
      await recovery(daemon);
      await expect.poll(() => progress).toEqual({ turns: 1, gaps: 0, lastId: 60_003 });
      expect(peakMb(daemon)).toBeLessThan(300);
    });

    test('does not keep the daemon from stopping', async () => {
      const { daemon, owner, watcher } = await startSession(disk.options());
      const requestId = await owner.raise(watcher);
      disk.fill(daemon);
      await expect(owner.vote(requestId, 'allow')).rejects.toMatchObject({ code: 'store_unavailable' });
      await daemon.stop();
      expect(daemon.child.exitCode).toBe(0);
    });
  });
}

describe('a damaged store', () => {
  async function usedStore(signal: NodeJS.Signals) {
    const { daemon, owner, watcher } = await startSession();
    await daemon.addPerson('ana');
    await expectToApprove(owner);
    watcher.close();
    await daemon.stop(signal);
    return { home: daemon.home, file: join(daemon.stateDir, 'assent.db') };
  }

  function inStore<T>(file: string, sql: string): T {
    // A process of its own, since the connection lives on until its statements are collected.
    const script = `const db = new (require('libsql'))(process.argv[1]); const row = db.prepare(process.argv[2]).get([]);
      db.exec('PRAGMA wal_checkpoint(TRUNCATE)'); console.log(JSON.stringify(row ?? null))`;
    return JSON.parse(execFileSync(process.execPath, ['-e', script, file, sql], { encoding: 'utf8' }));
  }

  const overwrite = (file: string, from: number, length: number) =>
    writeFileSync(file, readFileSync(file).fill(0xab, from, from + length));

  function spoilTable(file: string, table: string): void {
    const sql = `SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = '${table}'`;
    const { rootpage, page_size } = inStore<Record<string, number>>(file, sql);
    overwrite(file, (rootpage - 1) * page_size, page_size);
  }

  const contentsOf = (file: string) =>
    [file, `${file}-wal`].map((it) => (existsSync(it) ? readFileSync(it, 'hex') : ''));

  test.each<[string, NodeJS.Signals, (file: string) => void, RegExp]>([
    ['a spoilt header', 'SIGTERM', (file) => overwrite(file, 0, 100), /not a database/],
    ['a file cut short', 'SIGTERM', (file) => truncateSync(file, 10_000), /malformed/],
    ['an emptied file', 'SIGTERM', (file) => truncateSync(file), /empty/],
    ['an emptied file beside its log', 'SIGKILL', (file) => truncateSync(file), /empty/],
    ['a missing file beside its log', 'SIGKILL', (file) => rmSync(file), /missing/],
    ['a newer format', 'SIGTERM', (file) => inStore(file, 'PRAGMA user_version = 999'), /newer/],
    ...['meta', 'people', 'devices', 'grants', 'open_work', 'audit'].map(
      (table) => [`a spoilt ${table} table`, 'SIGTERM', (file) => spoilTable(file, table), /malformed/] as never,
    ),
  ])('%s stops the start, and is left as it is', async (_, signal, damage, cause) => {
    const { home, file } = await usedStore(signal);
    damage(file);
    const before = contentsOf(file);
    const outcome = await startDaemon({ home }).then(
      () => 'It started.',
      (error) => error.message,
    );
    expect(outcome).toMatch(cause);
    expect(outcome).toMatch(/restore a backup.*\[store_unavailable\]/);
    expect(contentsOf(file).map((hex, index) => hex === before[index])).toEqual([true, true]);
  });

  test.each(['sessions', 'clients', 'event_batches', 'event_cursors'])(
    'spoilt %s that show only later fail a backup, and approve nothing',
    async (table) => {
      const { home, file } = await usedStore('SIGTERM');
      spoilTable(file, table);
      expect(await runCli(home, ['backup', join(home, 'backup.db')])).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/malformed|damaged/),
      });
      const touch = join(home, 'marker');
      const attempt = async () => {
        const daemon = await startDaemon({ home, policy: { rules: [{ command: 'ls', then: 'allow' }] } });
        await (await Member.attach(daemon.api())).prompt({ ask: 'ls', touch });
      };
      await expect(attempt()).rejects.toThrow(/malformed/);
      expect(existsSync(touch)).toBe(false);
    },
  );
});
