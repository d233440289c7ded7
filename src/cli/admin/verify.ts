import { type Damage, type RecordedHead, type Verification, verifyChain } from '../../store/audit-chain.ts';
import type { TargetOptions } from '../arguments.ts';
import { connect } from '../connect.ts';
import { EXIT, print, printJson } from '../output.ts';
import { entriesInDaemon, entriesInFile, localStore } from './audit-sources.ts';

interface VerifyOptions extends TargetOptions {
  head?: RecordedHead;
  node?: string;
  json?: boolean;
}

const DAMAGES: Record<Damage, (seq: number) => string> = {
  changed: (seq) => `entry ${seq} was changed: it does not match its hash.`,
  unreadable: (seq) => `entry ${seq} was changed or cut short: what stands in its place is not an entry.`,
  removed: (seq) => `entry ${seq} was removed.`,
  reordered: (seq) => `entry ${seq} was reordered: it comes after later ones.`,
  repeated: (seq) => `entry ${seq} appears a second time.`,
  cut: (seq) => `the tail was cut: entries from ${seq} to the recorded head are missing.`,
  rewritten: (seq) =>
    `the recorded head is not in the chain up to entry ${seq}: it was rewritten or cut, or is another.`,
};

const REASONS = {
  filtered: 'this export is filtered, so it has gaps by design. Export without filters or --limit to verify.',
  empty: 'there are no entries.',
};

const EXIT_CODES: Record<Verification['status'], number> = {
  intact: EXIT.ok,
  broken: EXIT.failed,
  unverifiable: EXIT.usage,
};

function report(result: Verification, recorded: RecordedHead | undefined): void {
  if (result.status === 'broken') print(`Broken: ${DAMAGES[result.damage](result.seq)}`, 'red');
  else if (result.status === 'unverifiable') print(`Cannot verify: ${REASONS[result.reason]}`, 'yellow');
  else {
    const { seq, hash } = result.head;
    print(
      `Intact: entries 1 to ${seq} form one chain${recorded ? ', which contains the recorded head' : ''}.`,
      'green',
    );
    if (!recorded) print('A cut or rewritten tail shows only against a head recorded earlier.');
    print('Record this head away from the daemon’s machine, and give it next time:');
    print(`  --head ${seq}:${hash}`);
  }
}

export async function verify(file: string | undefined, options: VerifyOptions): Promise<void> {
  const path = file ?? (options.node === undefined ? localStore(options) : undefined);
  const entries =
    path === undefined ? entriesInDaemon(connect(options).listAudit, options.node) : await entriesInFile(path);
  const result = await verifyChain(entries, options.head);
  if (options.json) printJson(result);
  else report(result, options.head);
  process.exitCode = EXIT_CODES[result.status];
}
