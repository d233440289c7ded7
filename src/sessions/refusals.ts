import { RateLimit } from '../identity/rate-limit.ts';
import type { Actor } from '../protocol/audit.ts';
import { MAX_RECORDED_REFUSALS_PER_CLIENT, MAX_RECORDED_REFUSALS_PER_DEVICE } from '../protocol/limits.ts';
import type { AuditTable } from '../store/audit.ts';

/** Keeps a client that is refused again and again from filling the disk: past a rate, its refusals are only counted. */
export class Refusals {
  readonly #perClient: RateLimit;
  /** Client ids cost nothing, so the device behind them has a limit too. */
  readonly #perDevice: RateLimit;

  constructor(audit: Pick<AuditTable, 'append'>) {
    const recordCount = (key: string, count: number): void => {
      const [person, device, client] = key.split(' ');
      audit.append({
        type: 'refusal',
        person,
        device,
        client: client || undefined,
        outcome: 'refused',
        reason: 'repeated',
        count,
      });
    };
    this.#perClient = new RateLimit(MAX_RECORDED_REFUSALS_PER_CLIENT, recordCount);
    this.#perDevice = new RateLimit(MAX_RECORDED_REFUSALS_PER_DEVICE, recordCount);
  }

  /** Counts a refusal, and returns whether it gets a record of its own. */
  admit({ person, device, client = '' }: Actor): boolean {
    return this.#perClient.admit(`${person} ${device} ${client}`) && this.#perDevice.admit(`${person} ${device}`);
  }

  flush(): void {
    this.#perClient.endWindow();
    this.#perDevice.endWindow();
  }
}
