import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { STATE_FILES } from '../../daemon/locations.ts';
import { createStateDir, placesFor } from '../../daemon/places.ts';
import { AssentError, messageOf } from '../../protocol/errors.ts';
import { visible } from '../../protocol/visible.ts';
import { EventBatch, frameOf } from '../../sessions/events/batch.ts';
import { backUp, type Contents, type Renumber, restore } from '../../store/backup.ts';
import { lockExclusively } from '../../store/database.ts';
import type { TargetOptions } from '../arguments.ts';
import { findStateDir } from '../connect.ts';

const renumber: Renumber = (frames, offset) => {
  const moved = new EventBatch(frames).events().map((event) => ({ ...event, id: Number(event.id) + offset }));
  return Buffer.from(moved.map((event) => frameOf(event.id, event.type, JSON.stringify(event))).join(''));
};

function attempt(what: string, copy: () => Contents): Contents {
  try {
    return copy();
  } catch (error) {
    throw new AssentError('store_unavailable', `Cannot ${what}: ${messageOf(error)}.`);
  }
}

const summaryOf = ({ sessions, auditEntries }: Contents): string =>
  `sessions: ${sessions}, audit entries: ${auditEntries}`;

export function runBackup(file: string, options: TargetOptions): void {
  const stateDir = findStateDir(options);
  const store = stateDir && join(stateDir, STATE_FILES.store);
  if (!store || !existsSync(store)) {
    const fix = 'Run this in the daemon’s workspace, or give --workspace or --state-dir.';
    throw new AssentError('store_unavailable', `There is no store for ${stateDir ?? 'this folder'}. ${fix}`);
  }
  const contents = attempt(`back up ${store}`, () => backUp(store, resolve(file)));
  console.log(`Wrote ${visible(file)} (${summaryOf(contents)}).`);
}

export function runRestore(file: string, options: TargetOptions): void {
  const { stateDir } = placesFor(options);
  createStateDir(stateDir);
  const unlock = lockExclusively(join(stateDir, STATE_FILES.lock));
  try {
    const store = join(stateDir, STATE_FILES.store);
    const contents = attempt(`restore ${file}`, () => restore(resolve(file), store, renumber));
    console.log(`Restored ${visible(store)} (${summaryOf(contents)}). Grants and open invitations were left out.`);
    if (contents.people.length > 0) console.log(`People with access: ${visible(contents.people.join(', '))}.`);
    console.log('Any person or device that was revoked after the backup has access again: check `assent people`.');
  } finally {
    unlock();
  }
}
