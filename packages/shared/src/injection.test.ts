import { expect, test } from 'vitest'
import { leavesOfEnding } from './injection.ts'

const leaf = { chaos_type: 'NetworkBandwidth', app: 'cart', target: {}, params: { rate: 800 } }

test.each([
  ['a direct backend of release 0.1.0, in kilobits', { resources: [{ name: 'st-1' }] }, 100],
  ['a direct backend that recorded its unit', { resources: [{ name: 'st-1' }], rate_unit: 'kB/s' }, 800],
  ['aegis', { resources: [{ name: 'aegis-netbw-1' }] }, 800],
])('a bandwidth stored by %s keeps its meaning', (_, ending, rate) => {
  expect(leavesOfEnding([leaf], ending)[0].params.rate).toBe(rate)
})
