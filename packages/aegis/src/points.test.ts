import { chaosTypeNames, chaosTypes, maxEventBytes, type Point, targetFields } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  catalogPointsOf,
  detectorOf,
  hittablePoints,
  keySignature,
  pointIdOf,
  pointOfTarget,
  rankedServicesOf,
  resourceNameOf,
  targetOfPoint,
} from './index.ts'

const observed = { instance: 'observed', chart_version: 'observed-genesis' }
const seed = { instance: 'seed', chart_version: 'seed-genesis' }

test('ids, names and signatures are the ones that aegis computes', () => {
  const target = { namespace: 'ts', app: 'ts-order-service' }
  const pointId = pointIdOf({ system: 'ts', service: target.app, ...observed, capability: 'pod_failure', target })
  expect(pointId).toBe('32db7d1a1ec335f9')
  expect(resourceNameOf({ traceId: '11111111-2222-4333-8444-555555555555', pointId, chaosType: 'PodFailure' })).toBe(
    'aegis-aegis-podfail-5c08023589fe',
  )
  expect(keySignature('ks_example', '1780000000', 'n1')).toBe(
    '30275b03b2be7f08c96d33e4e3351681e946e70709287fc430a05e9eb8270595',
  )
})

test("a point survives the trip through the catalog's key names", () => {
  const word = fc.stringMatching(/^[\w/.*-]{1,12}$/)
  fc.assert(
    fc.property(fc.constantFrom(...chaosTypeNames), word, word, (chaos_type, app, value) => {
      const fields = targetFields[chaosTypes[chaos_type].shape].filter((field) => field !== 'mutator_config')
      const point: Point = { chaos_type, app, target: Object.fromEntries(fields.map((name) => [name, value + name])) }
      expect(pointOfTarget(chaosTypes[chaos_type].capability, targetOfPoint(point))).toEqual(point)
    }),
  )
})

test('only the first row of the newest import, and exact seed methods, can be hit', () => {
  const row = (from: typeof seed, capability: string, rest: object) => {
    const target = { app: 'cart', ...rest }
    return {
      id: pointIdOf({ system: 's', service: 'cart', ...from, capability, target }),
      system_name: 's',
      service_id: from === seed ? 1 : 2,
      created_at: from === seed ? 1 : 2,
      capability_name: capability,
      target,
      status: 'active',
    }
  }
  const catalog = catalogPointsOf([
    row(observed, 'http_request_abort', { method: 'GET', path: '/first', port: 80 }),
    row(observed, 'http_request_abort', { method: 'GET', path: '/second', port: 80 }),
    row(seed, 'jvm_method_exception', { class: 'C', method: 'a' }),
    row(seed, 'jvm_method_exception', { class: 'C', method: 'b' }),
    row(seed, 'jvm_runtime_mutator', { class: 'C', method: 'c', mutation_type_name: 'string' }),
  ])
  expect(hittablePoints(catalog).map(({ target }) => target.route ?? target.method)).toEqual(['/first', 'a', 'b'])
})

test('the detector fires on issues that hold a bare Infinity', () => {
  const issues = '{"p99_duration": {"ratio": Infinity, "note": "NaN \\" Infinity"}, "succ_rate": {"p": -Infinity}}'
  const healthy = { span_name: 'GET /', issues: '{}' }
  expect(detectorOf([healthy]).verdict).toBe('silent')
  const flood = Array.from({ length: 2000 }, (_, id) => ({ span_name: `GET /${`${id}/`.repeat(300)}`, issues }))
  expect(JSON.stringify(detectorOf(flood)).length).toBeLessThan(maxEventBytes / 2)
  expect(detectorOf([healthy, { span_name: 'POST /orders', issues }])).toEqual({
    verdict: 'fired',
    issues: [{ endpoint: 'POST /orders', kinds: ['p99_duration', 'succ_rate'] }],
  })
})

test('ranked pods stand for their services', () => {
  const pods = ['db-0', 'cart-7d9c6b5f4d-x2x9z', 'cart-7d9c6b5f4d-aaaaa']
  expect(rankedServicesOf(pods.map((result, index) => ({ level: 'pod', result, rank: 3 - index })))).toEqual([
    'cart',
    'db',
  ])
})
