import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isAt, resolveRuns } from './resolve.ts'

const link = (app, target_service) => ({ chaos_type: 'NetworkDelay', app, target: { target_service } })
const pod = (app) => ({ chaos_type: 'PodFailure', app, target: {} })
const all = [
  link('ts-a', 'x'),
  link('ts-a', 'y'),
  link('ts-b', 'x'),
  link('other', 'x'),
  pod('ts-a'),
  pod('ts-b'),
  pod('ts-ui-dashboard'),
]
const reachable = new Set(all.filter((point) => point.target.target_service !== 'y'))
const delay = (app, params = {}) => ({ type: 'NetworkDelay', app, params: { latency: '800', ...params } })

function resolved(systemFaults, { seed = 1, backend = 'aegis', points = all } = {}) {
  const experiment = { file: 'e.yaml', name: 'e', system: 'ts', backend, allowTraps: [], systemFaults }
  const runs = resolveRuns(
    experiment,
    { all: points, reachable: backend === 'aegis' ? reachable : new Set() },
    seed,
    30,
  )
  return runs.map((leaves) => leaves.map(({ app, target }) => [app, ...Object.values(target)].join('>')).join(' + '))
}

const distinct = (runs) => [...new Set(runs)].sort()

test('a glob draws among the points that will really be hit', () => {
  expect(distinct(resolved([delay('ts-*')]))).toEqual(['ts-a>x', 'ts-b>x'])
  expect(distinct(resolved([delay('ts-*')], { backend: 'chaos-mesh' }))).toEqual(['ts-a>x', 'ts-a>y', 'ts-b>x'])
  expect(distinct(resolved([delay('ts-a', { target_service: 'y' })]))).toEqual(['ts-a>y'])
})

test('a glob stays out of traps, and leaves a named service to its own fault', () => {
  expect(distinct(resolved([{ type: 'PodFailure', app: 'ts-*', params: {} }, delay('ts-a')]))).toEqual([
    'ts-b + ts-a>x',
  ])
})

test("the draws follow the seed, and not the catalog's order", () => {
  fc.assert(
    fc.property(fc.nat(), fc.shuffledSubarray(all, { minLength: all.length }), (seed, points) => {
      expect(resolved([delay('*')], { seed, points })).toEqual(resolved([delay('*')], { seed }))
    }),
    { numRuns: 10 },
  )
  expect(resolved([delay('*')], { seed: 2 })).not.toEqual(resolved([delay('*')]))
})

test('a point that is not in the catalog is refused with what is', () => {
  expect(() => resolved([delay('othr')])).toThrow("did you mean 'other'?")
  expect(() => resolved([delay('ts-b', { target_service: 'z' })])).toThrow('it has NetworkDelay ts-b -> x')
})

test('letter case matters in a name, and not in a verb', () => {
  expect(isAt({ target: { http_method: 'GET' } }, { target: { http_method: 'get' } })).toBe(true)
  expect(isAt({ target: { method: 'Orders' } }, { target: { method: 'orders' } })).toBe(false)
})
