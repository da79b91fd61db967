import { detectorOf } from '@stumper/aegis'
import { expect, test } from 'vitest'
import type { RootSpan } from '../simulator/index.ts'
import { traceback } from './algorithms.ts'
import { detect } from './detector.ts'

function roots(count: number, durationMs: number, more: Partial<RootSpan> = {}): RootSpan[] {
  return Array(count).fill({
    service: 'web',
    name: 'GET /',
    startMs: 0,
    durationMs,
    status: 'Unset',
    httpStatusCode: 200,
    ...more,
  })
}
const failing = { httpStatusCode: 500 }
const other = { name: 'GET /other' }
const latency = ['avg_duration', 'p90_duration', 'p95_duration', 'p99_duration']

test.for([
  ['three times slower', 'shop', roots(50, 50), roots(50, 151), latency],
  ['a little less', 'shop', roots(50, 50), roots(50, 140), []],
  ['the same on ts', 'ts', roots(50, 50), roots(50, 140), latency],
  ['ten times slower under the floor', 'shop', roots(50, 5), roots(50, 50), []],
  ['a fifth failing', 'shop', roots(100, 50), [...roots(80, 50), ...roots(20, 50, failing)], ['succ_rate']],
  ['a tenth failing', 'shop', roots(100, 50), [...roots(90, 50), ...roots(10, 50, failing)], []],
  ['a drop that chance explains', 'shop', roots(10, 50), [...roots(8, 50), ...roots(2, 50, failing)], []],
  [
    'successes without the old status attribute',
    'shop',
    roots(50, 50, { httpStatusCode: null }),
    roots(50, 50, { httpStatusCode: null, status: 'Error' }),
    [],
  ],
  ['a vanished endpoint', 'shop', [...roots(20, 50), ...roots(10, 50, other)], roots(20, 50), ['endpoint_disappeared']],
  ['a slow new endpoint', 'shop', roots(20, 50), [...roots(20, 50), ...roots(1, 4000, other)], ['avg_duration']],
  ['a dead entrance', 'shop', roots(20, 50), roots(9, 50), ['entrance_unreachable']],
] as const)('the detector on %s', ([, system, normal, abnormal, kinds]) => {
  const detection = detect({ system, entrance: 'web' }, { normal: [...normal], abnormal: [...abnormal] })
  expect(detectorOf(detection.rows).issues.flatMap((issue) => issue.kinds)).toEqual(kinds)
  expect(detection.fired).toBe(kinds.length > 0)
})

test('its job fails without an entrance, and its tag is stricter than its verdict', () => {
  const system = { system: 'shop', entrance: 'web' }
  expect(detect(system, { normal: roots(9, 50), abnormal: [] })).toBeNull()
  expect(detect(system, { normal: roots(200, 50), abnormal: roots(200, 6000) })).toMatchObject({
    fired: true,
    tag: 'no_anomaly',
  })
})

test('traceback blames the deepest call that got worse', () => {
  const calls = (slowMs: number) => [
    { caller: '', callee: 'web', meanMs: 20 + slowMs, errorRate: 0 },
    { caller: 'web', callee: 'search', meanMs: 5, errorRate: 0 },
    { caller: 'web', callee: 'cart', meanMs: 10 + slowMs, errorRate: 0 },
    { caller: 'cart', callee: 'db', meanMs: 2, errorRate: 0 },
  ]
  expect(traceback({ normal: calls(0), abnormal: calls(500) }).slice(0, 2)).toEqual(['cart', 'web'])
})
