import { existsSync } from 'node:fs'
import { defineConfig } from 'tsdown'

const entry = { stumper: 'packages/cli/src/stumper.ts', agent: 'packages/agent/src/index.ts' }

export default defineConfig({
  entry: Object.fromEntries(Object.entries(entry).filter(([, file]) => existsSync(file))),
  platform: 'node',
  target: 'node20.19',
  fixedExtension: false,
  dts: false,
  logLevel: 'warn',
  deps: { alwaysBundle: [/^@stumper\//], neverBundle: ['chdb', /^chdb\//, 'testcontainers'] },
})
