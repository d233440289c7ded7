import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { closeOnSignals, startUpLines } from '../cli/serve.ts';
import { serve } from '../daemon/serve.ts';

/** The real daemon, on a scratch folder that is removed afterwards. */
export async function runDemo({ port = 0 }: { port?: number }): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), 'assent-demo-'));
  process.on('exit', () => rmSync(root, { recursive: true, force: true }));
  const [workspace, settings] = [join(root, 'workspace'), join(root, 'settings.json')];
  mkdirSync(workspace);
  writeFileSync(settings, JSON.stringify({ policy: { permissionStrategy: 'consensus', consensusQuorum: 2 } }));
  const agentCommand = [process.execPath, fileURLToPath(new URL('demo-agent.js', import.meta.url))];
  const daemon = await serve({ port, workspace, settings, stateDir: join(root, 'state'), agentCommand });
  closeOnSignals(daemon.close);
  console.log(['Demo: the agent is a bundled script with no model.', ...startUpLines(daemon)].join('\n'));
}
