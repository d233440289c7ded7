import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

export type Files = Record<string, string | object>;

/** A folder of executable files that lasts for the current test. Objects are written as JSON. */
export function folderWith(files: Files = {}): string {
  const root = mkdtempSync(join(tmpdir(), 'assent-presets-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o755 });
  }
  return root;
}
