import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Preset } from './presets.ts';

export interface Loophole {
  file: string;
  problem: string;
}

export function findLoopholes(
  preset: Preset,
  place: { workspace: string; cwd: string; env: NodeJS.ProcessEnv },
): Loophole[] {
  return preset.permissionFiles
    .map((name) => join(place.workspace, name))
    .filter((file) => existsSync(file))
    .map((file) => ({ file, problem: 'may switch asking off' }));
}
