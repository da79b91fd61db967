// Tests that start `stumper` run the bundle, as users do.
export { buildBundle as default } from '../../bench/rig/bundle.ts'
