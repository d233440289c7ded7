import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { PresetName } from '../../src/agent/presets.ts';
import { type Files, RECIPES } from './recipes.ts';

/** The pinned agents, clients and Node. */
export const PINNED_BIN = fileURLToPath(new URL('../node_modules/.bin', import.meta.url));

/** A throwaway user who has one agent set up against the mock model. */
export interface Scratch {
  home: string;
  workspace: string;
  stateDir: string;
  /** The whole environment: nothing of the real user's is in it but PATH. */
  env: Record<string, string>;
  remove(): void;
}

export function createScratch(agent: PresetName, modelUrl: string): Scratch {
  const root = realpathSync(mkdtempSync(join(tmpdir(), `assent-${agent}-`)));
  const folder = (name: string) => {
    mkdirSync(join(root, name), { mode: 0o700 });
    return join(root, name);
  };
  const home = folder('home');
  const { env, homeFiles } = RECIPES[agent](modelUrl);
  writeFiles(home, homeFiles);
  return {
    home,
    workspace: folder('workspace'),
    stateDir: folder('state'),
    env: { PATH: `${PINNED_BIN}${delimiter}${process.env.PATH}`, HOME: home, TMPDIR: folder('tmp'), ...env },
    remove: () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }),
  };
}

export function writeFiles(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  }
}
