import { HUB_CHAIN } from '../../fleet/subjects.ts';
import type { ListAudit } from '../../protocol/audit-export.ts';
import { AssentError } from '../../protocol/errors.ts';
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

/** Each node has a chain of its own, and so have the hubs. */
async function verifyFleet(list: ListAudit, nodes: string[], { head, json }: VerifyOptions): Promise<void> {
  if (head) throw new AssentError('invalid_request', 'A head belongs to one chain. Say whose with --node.');
  const results: Record<string, Verification> = {};
  for (const node of [...nodes, HUB_CHAIN]) {
    results[node] = await verifyChain(entriesInDaemon(list, node));
    if (json) continue;
    print(`--node ${node}`, 'bold');
    report(results[node], undefined);
  }
  if (json) printJson({ nodes: results });
  const statuses = Object.values(results).map(({ status }) => status);
  process.exitCode =
    EXIT_CODES[(['broken', 'intact'] as const).find((status) => statuses.includes(status)) ?? 'unverifiable'];
}

async function verifyOne(
  entries: AsyncIterable<unknown> | Iterable<unknown>,
  { head, json }: VerifyOptions,
): Promise<void> {
  const result = await verifyChain(entries, head);
  if (json) printJson(result);
  else report(result, head);
  process.exitCode = EXIT_CODES[result.status];
}

export async function verify(file: string | undefined, options: VerifyOptions): Promise<void> {
  const path = file ?? (options.node === undefined ? localStore(options) : undefined);
  if (path !== undefined) return verifyOne(await entriesInFile(path), options);
  const { listAudit, listNodes } = connect(options);
  if (options.node === undefined) {
    const nodes = (await listNodes()).nodes.map(({ name }) => name);
    // Before any node has joined, a hub shows itself only by its entries.
    const isHub = nodes.length > 0 || (await listAudit({ limit: 1 })).entries[0]?.node !== undefined;
    if (isHub) return verifyFleet(listAudit, nodes, options);
  }
  return verifyOne(entriesInDaemon(listAudit, options.node), options);
}
