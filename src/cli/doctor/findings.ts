import { AssentError, messageOf } from '../../protocol/errors.ts';

/** In the order in which they are shown. */
const CHECKS = ['folders', 'settings', 'state', 'agent', 'handshake', 'login', 'mode', 'files'] as const;
export type Check = (typeof CHECKS)[number];

export interface Finding {
  check: Check;
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  /** What was found and, unless all is well, what to do about it. */
  message: string;
  /** The error code that the daemon would give. */
  code?: string | undefined;
}

export class Findings {
  readonly #found: Finding[] = [];

  ok(check: Check, message: string): void {
    this.#found.push({ check, status: 'ok', message });
  }

  warn(check: Check, message: string): void {
    this.#found.push({ check, status: 'warning', message });
  }

  skip(check: Check, message: string): void {
    this.#found.push({ check, status: 'skipped', message });
  }

  fail(check: Check, error: unknown): void {
    const code = error instanceof AssentError ? error.code : undefined;
    this.#found.push({ check, status: 'failed', message: messageOf(error), code });
  }

  /** Runs a step of the daemon's own. If that throws, its error is the finding. */
  async attempt<Result>(check: Check, step: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await step();
    } catch (error) {
      this.fail(check, error);
      return undefined;
    }
  }

  get all(): Finding[] {
    return CHECKS.flatMap((check) => {
      const own = this.#found.filter((finding) => finding.check === check);
      return own.length > 0 ? own : [{ check, status: 'skipped', message: 'Mend the failure above first.' } as const];
    });
  }
}
