// Bundles the daemon, the command line and the library into dist/. One bundle loads several times faster than many
// small modules, and what a command does not use stays in chunks that it never loads.

import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { buildConsole } from './build-console.mjs';

/** Bundled CommonJS packages still call `require` for Node's own modules. */
const NODE_BANNER = `#!/usr/bin/env node
import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url);`;

/** An `import` of one of Node's modules reads all its exports, and some of those load megabytes, such as `fetch`. */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'builtin' } : { path, external: true },
    );
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = require('${path}')`,
    }));
  },
};

function licencesOf(...metafiles) {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
  });
  return notices.join(`\n${'-'.repeat(80)}\n`);
}

rmSync('dist', { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts', 'demo-agent': 'src/demo/agent.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['libsql'],
  plugins: [lazyBuiltins],
  // Node keeps the source in memory. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  banner: { js: NODE_BANNER },
  metafile: true,
  logLevel: 'warning',
});

// The package's command. It hands all but the plain listings to cli.js.
const toCli = (bundler) =>
  bundler.onResolve({ filter: /^\.\/main\.ts$/ }, () => ({ path: './cli.js', external: true }));
await build({
  entryPoints: ['src/cli/launch.ts'],
  outfile: 'dist/assent.cjs',
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  plugins: [{ name: 'cli', setup: toCli }],
  banner: { js: '#!/usr/bin/env node' },
});

// On its own, so that it shares no chunk with code for Node.
const sdk = await build({
  entryPoints: ['src/sdk/index.ts'],
  outfile: 'dist/client.js',
  bundle: true,
  format: 'esm',
  metafile: true,
});

for (const command of ['dist/cli.js', 'dist/assent.cjs']) chmodSync(command, 0o755);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licencesOf(metafile, sdk.metafile, ...(await buildConsole())));
if (!process.argv.includes('--no-types'))
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
