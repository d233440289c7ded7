import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import type { PresetName } from '../../src/agent/presets.ts';
import { scratchHome } from '../../test/support/daemon.ts';
import { type MockModel, startMockModel } from './mock-model.ts';
import { type Files, RECIPES } from './recipes.ts';

/** The pinned agents, clients and Node. */
export const PINNED_BIN = fileURLToPath(new URL('../node_modules/.bin', import.meta.url));

/** A throwaway user who has one agent set up against a mock model. Both last for the current test. */
export interface Scratch {
  home: string;
  workspace: string;
  /** The whole environment: nothing of the real user's is in it but PATH. */
  env: Record<string, string>;
  model: MockModel;
}

export async function createScratch(agent: PresetName, projectFiles: Files = {}): Promise<Scratch> {
  const model = await startMockModel();
  onTestFinished(() => model.close());
  const home = scratchHome();
  const workspace = join(home, 'workspace');
  const { env, homeFiles } = RECIPES[agent](model.url);
  mkdirSync(join(home, 'tmp'));
  writeFiles(home, homeFiles);
  writeFiles(workspace, projectFiles);
  const PATH = `${PINNED_BIN}${delimiter}${process.env.PATH}`;
  return { home, workspace, model, env: { PATH, HOME: home, TMPDIR: join(home, 'tmp'), ...env } };
}

export function writeFiles(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  }
}
