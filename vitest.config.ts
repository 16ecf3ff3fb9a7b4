import { defineConfig } from 'vitest/config';

const shared = {
  setupFiles: ['tests/support/setup.ts'],
  testTimeout: 60_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 20_000, interval: 25 } },
};

export default defineConfig({
  test: {
    globalSetup: ['tests/support/build.ts'],
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: 'portable', include: ['tests/**/*.test.ts'], exclude: ['tests/hosts/**'] } },
      // These make network namespaces, which takes root. They run alone, since some measure how soon things happen.
      {
        test: {
          ...shared,
          name: 'hosts',
          include: ['tests/hosts/**/*.test.ts'],
          testTimeout: 180_000,
          fileParallelism: false,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
