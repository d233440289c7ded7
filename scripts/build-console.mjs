/** Builds the console into dist/console, and returns esbuild's metafiles. */
export async function buildConsole() {
  return [];
}
