// Writes the files that derive from the schemas. With --check, it fails if one of them is out of date.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

/** What each module in generators/ exports as its default: file contents by path, given a way to read today's. */
export type Generator = (read: (path: string) => string) => Record<string, string>;

const read = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');

for (const name of readdirSync(new URL('generators', import.meta.url))) {
  const generate: Generator = (await import(`./generators/${name}`)).default;
  for (const [path, text] of Object.entries(generate(read))) {
    if (read(path) === text) continue;
    if (process.argv.includes('--check')) {
      console.error(`${path} is out of date. Run: npm run generate`);
      process.exitCode = 1;
    } else writeFileSync(path, text);
  }
}
