import { mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stateRoot } from '../../daemon/locations.ts';

const POLL_MS = 20;
/** A command that was killed never lets go. */
const MAX_HOLD_MS = 5000;

/** Runs while no other command of this user attaches or detaches: a request would count a client of a moment too. */
export async function withAttachLock<Result>(work: () => Promise<Result>): Promise<Result> {
  const lock = join(stateRoot(), 'clients', 'lock');
  const release = (): void => rmSync(lock, { recursive: true, force: true });
  mkdirSync(join(lock, '..'), { recursive: true, mode: 0o700 });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    const takenAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - takenAt) > MAX_HOLD_MS) release();
    else await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  return work().finally(release);
}
