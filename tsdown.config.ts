import { defineConfig } from 'tsdown'

const common = { platform: 'node', target: 'node20.19', fixedExtension: false, logLevel: 'warn' } as const

export default defineConfig([
  {
    ...common,
    entry: {
      stumper: 'packages/cli/src/stumper.ts',
      'lab-host': 'packages/lab/src/host-main.ts',
      'lab-receiver': 'packages/lab/src/otlp/receiver-main.ts',
    },
    dts: false,
    deps: {
      alwaysBundle: [/^@stumper\//],
      neverBundle: ['chdb', /^chdb\//, 'testcontainers', 'raw-body'],
    },
  },
  // The lab preloads this into other people's processes, so it is one CommonJS file that needs no other.
  {
    ...common,
    entry: { 'lab-hook': 'packages/lab/src/hook/preload.ts' },
    format: 'cjs',
    checks: { legacyCjs: false },
    dts: false,
    deps: { alwaysBundle: ['birpc'], onlyBundle: ['birpc'] },
  },
  // It runs inside an opponent's confinement, where no other part of the bundle can be read.
  { ...common, entry: { 'opponent-relay': 'packages/opponents/src/confinement/relay-main.ts' }, dts: false },
  // Users import this one as stumper/agent, so it comes with its types.
  { ...common, entry: { agent: 'packages/agent/src/index.ts' }, dts: { oxc: true } },
  // One file for each of market's processes. Its libraries stay outside, where their instrumentations can hook them.
  {
    ...common,
    entry: [{ '*': 'packages/market/src/services/*.ts' }, { initdb: 'packages/market/src/stores/initdb.ts' }],
    outDir: 'dist/market',
    dts: false,
    deps: { skipNodeModulesBundle: true },
    // The services' image is built without the optional dependencies.
    checks: { unresolvedImport: false },
  },
])
