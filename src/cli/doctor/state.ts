import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { STATE_FILES } from '../../daemon/locations.ts';
import { createStateDir } from '../../daemon/places.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { Database, lockExclusively } from '../../store/database.ts';
import { MIGRATIONS } from '../../store/migrations.ts';

/** Says what state the folder is in, or throws. It creates no folder, since commands find a daemon by its folder. */
export function describeState(stateDir: string): string {
  try {
    const nearest = nearestExisting(stateDir);
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is not a folder`);
    accessSync(nearest, constants.W_OK | constants.X_OK);
    if (nearest !== stateDir) return `${stateDir} will be created`;
    createStateDir(stateDir);
    const store = join(stateDir, STATE_FILES.store);
    if (!existsSync(store)) return stateDir;
    lockExclusively(join(stateDir, STATE_FILES.lock))();
    requireKnownFormat(store);
    return stateDir;
  } catch (error) {
    if (error instanceof AssentError && error.code === 'state_locked') return `${stateDir}, held by a running daemon`;
    if (error instanceof AssentError) throw error;
    const fix = 'Fix the cause, restore a backup, or choose another --state-dir.';
    throw new AssentError('store_unavailable', `Cannot use ${stateDir}: ${messageOf(error)}. ${fix}`);
  }
}

const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

/** Opening it as the daemon does would upgrade it. */
function requireKnownFormat(store: string): void {
  const database = new Database(store);
  try {
    const version = database.get<{ user_version: number }>('PRAGMA user_version')?.user_version ?? 0;
    if (version > MIGRATIONS.length) throw new Error('its store is from a newer Assent');
  } finally {
    database.close();
  }
}
