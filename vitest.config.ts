import { defineConfig } from 'vitest/config';

/** These need programs besides Node, or minutes, and have scripts of their own. */
const SEPARATE = ['browser', 'faults', 'fleet', 'package'];

const project = (name: string, include: string, exclude: string[] = []) => ({
  test: {
    name,
    include: [include],
    exclude,
    globalSetup: 'test/support/setup.ts',
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
  },
});

export default defineConfig({
  test: {
    projects: [
      project(
        'main',
        'test/**/*.test.ts',
        SEPARATE.map((name) => `test/${name}/**`),
      ),
      project('interop', 'interop/test/*.test.ts'),
      ...SEPARATE.map((name) => project(name, `test/${name}/**/*.test.ts`)),
    ],
  },
});
