import { build } from 'esbuild';
import { SCRIPTED_AGENT } from './paths.ts';

/** Node 20 cannot run TypeScript, and a bundle starts faster than a loader. */
export async function setup(): Promise<void> {
  const entryPoints = ['test/support/scripted-agent.ts'];
  await build({ entryPoints, outfile: SCRIPTED_AGENT, bundle: true, format: 'esm', platform: 'node' });
}
