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

const FOR_NODE = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  // Node keeps the source in memory. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  logLevel: 'warning',
};

/** Leaves what matches out of the bundle, to be loaded from `path` or from where the import says. */
const leaveOut = (filter, path) => ({
  name: 'leave-out',
  setup: (bundler) => bundler.onResolve({ filter }, (found) => ({ path: path ?? found.path, external: true })),
});

rmSync('dist', { recursive: true, force: true });

const { metafile } = await build({
  ...FOR_NODE,
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts', 'demo-agent': 'src/demo/agent.ts' },
  outdir: 'dist',
  splitting: true,
  format: 'esm',
  external: ['libsql'],
  plugins: [lazyBuiltins],
  banner: { js: NODE_BANNER },
  metafile: true,
});

// The same program as one file, for a single daemon: loading its many chunks would cost it time and memory.
await build({
  ...FOR_NODE,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/serve.cjs',
  external: ['libsql'],
  plugins: [leaveOut(/\/fleet\//)],
  define: { 'import.meta.url': '__fileUrl' },
  banner: { js: `'use strict'; const __fileUrl = require('node:url').pathToFileURL(__filename).href;` },
});

// The package's command, which chooses among these.
await build({
  ...FOR_NODE,
  entryPoints: ['src/cli/launch.ts'],
  outfile: 'dist/assent.cjs',
  minifyIdentifiers: true,
  plugins: [leaveOut(/^\.\/main\.ts$/, './cli.js'), leaveOut(/^\.\/serve\.cjs$/)],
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
