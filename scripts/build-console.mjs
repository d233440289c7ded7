import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, parse } from 'node:path';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { build } from 'esbuild';

const SOURCE = 'src/console';
const TARGET = 'dist/console';
/** The two levels above this save a few per cent and take ten times as long. */
const BROTLI = { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } };

function write(name, contents) {
  writeFileSync(join(TARGET, name), contents);
  if (name.endsWith('.png')) return;
  writeFileSync(join(TARGET, `${name}.gz`), gzipSync(contents, { level: 9 }));
  writeFileSync(join(TARGET, `${name}.br`), brotliCompressSync(contents, BROTLI));
}

/** Builds the console into dist/console, and returns esbuild's metafiles. */
export async function buildConsole() {
  const { outputFiles, metafile } = await build({
    entryPoints: { console: `${SOURCE}/main.tsx`, style: `${SOURCE}/styles/index.css`, sw: `${SOURCE}/worker/sw.ts` },
    outdir: TARGET,
    bundle: true,
    minify: true,
    target: ['chrome111', 'firefox115', 'safari16.4'],
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
  const { 'sw.js': worker, ...bundles } = Object.fromEntries(
    outputFiles.map(({ path, contents }) => [basename(path), contents]),
  );
  const icons = readdirSync(`${SOURCE}/icons`).map((file) => [file, readFileSync(`${SOURCE}/icons/${file}`)]);

  // An asset's name holds its hash, so browsers may keep it for ever. The three files below link to the current ones.
  mkdirSync(TARGET, { recursive: true });
  const hashedNames = new Map();
  for (const [file, contents] of [...Object.entries(bundles), ...icons]) {
    const { name, ext } = parse(file);
    hashedNames.set(file, `${name}-${createHash('sha256').update(contents).digest('hex').slice(0, 10)}${ext}`);
    write(hashedNames.get(file), contents);
  }
  const linked = (text) => text.replace(/(?<=\/assets\/)[\w.-]+/g, (file) => hashedNames.get(file));
  write('sw.js', linked(Buffer.from(worker).toString()));
  for (const file of ['index.html', 'manifest.webmanifest']) {
    write(file, linked(readFileSync(`${SOURCE}/${file}`, 'utf8')));
  }
  return [metafile];
}
