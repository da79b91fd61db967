import { defineConfig } from 'vitest/config'
import { LongestFirst } from './test/support/longest-first.ts'

const labTests = 'test/lab.test.ts'
const common = {
  setupFiles: 'test/support/seed.ts',
  // Tests wait for events. These only end a test that hangs, and leave room for a busy machine.
  testTimeout: 180_000,
  hookTimeout: 180_000,
  env: { UV_THREADPOOL_SIZE: '16' },
}

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          ...common,
          name: 'main',
          include: ['{packages,services,test,deploy,examples}/**/*.test.ts'],
          exclude: [labTests],
        },
      },
      // Last and alone: the lab distrusts a window in which other work took the cores.
      { test: { ...common, name: 'lab', include: [labTests], sequence: { groupOrder: 1 } } },
    ],
  },
})
