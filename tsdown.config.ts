import { defineConfig } from 'tsdown'

const common = { platform: 'node', target: 'node20.19', fixedExtension: false, logLevel: 'warn' } as const

export default defineConfig([
  {
    ...common,
    entry: { stumper: 'packages/cli/src/stumper.ts' },
    dts: false,
    deps: { alwaysBundle: [/^@stumper\//], neverBundle: ['chdb', /^chdb\//, 'testcontainers'] },
  },
  // Users import this one as stumper/agent, so it comes with its types.
  { ...common, entry: { agent: 'packages/agent/src/index.ts' }, dts: { oxc: true } },
])
