import type { AuditRecord } from '../../protocol/audit.ts';
import { type AssentError, messageOf } from '../../protocol/errors.ts';
import type { OperationName } from '../../protocol/operations/index.ts';
import { actorOf } from '../../sessions/clients.ts';
import type { Caller } from '../../sessions/interface.ts';
import { Refusals } from '../../sessions/refusals.ts';
import type { Fleet } from './fleet.ts';
import { appendAudit } from './ledger.ts';

/** Puts what a hub itself refuses in the hubs' audit chain. Refusals that come together share a write. */
export class HubRefusals {
  readonly #limits = new Refusals({ append: (record) => void this.#append(record) });
  #unwritten: AuditRecord[] = [];
  #writing: Promise<void> = Promise.resolve();

  constructor(private readonly fleet: Fleet) {}

  async record(operation: OperationName, caller: Caller, { code, message }: AssentError): Promise<void> {
    const actor = actorOf(caller);
    if (!this.#limits.admit(actor)) return;
    await this.#append({ type: 'refusal', operation, message, ...actor, outcome: 'refused', reason: code });
  }

  /** Also records how many were only counted. */
  flush(): Promise<void> {
    this.#limits.flush();
    return this.#writing;
  }

  #append(record: AuditRecord): Promise<void> {
    if (this.#unwritten.push(record) === 1) this.#writing = this.#writing.then(() => this.#write());
    return this.#writing;
  }

  async #write(): Promise<void> {
    const { ledger, outbox, log } = this.fleet;
    const records = this.#unwritten;
    this.#unwritten = [];
    await ledger
      .change((page) => {
        for (const record of records) appendAudit(page, record, outbox.publishedThrough);
      })
      .catch((error: unknown) => log('error', `${records.length} refusals may not be audited: ${messageOf(error)}`));
  }
}
