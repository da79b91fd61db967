import { baseLimits, type Leaf, leafOfSpec } from '@stumper/shared'
import { beforeAll, expect, test } from 'vitest'
import { factsOf, outage } from '../../../../test/support/shop-facts.ts'
import { RoundConstraints } from '../campaign/round-constraints.ts'
import {
  catalogOf,
  cautionsOf,
  checkLeaves,
  type SystemFacts,
  specProblems,
  steeringOf,
  type TrapContext,
  traps,
} from '../index.ts'

let shop: SystemFacts
beforeAll(async () => {
  shop = await factsOf()
})

const leaf = (chaos_type: string, app: string, fields: object = {}) =>
  leafOfSpec({ chaos_type, app, ...fields }) as Leaf
const rules = (leaves: Leaf[], context: TrapContext = {}) => checkLeaves(leaves, context).map(({ rule }) => rule)
const inTraffic = () => ({ traffic: shop.traffic })
const route = (path: string) => leaf('HTTPRequestAbort', 'cart', { http_method: 'GET', route: path })
const twoRoutes = catalogOf([
  { point: route('/a'), reachable: true },
  { point: route('/b'), reachable: false },
])
const rpcServer = () =>
  [...shop.traffic.services.values()].find(({ flows }) =>
    flows.some((flow) => flow.role === 'inbound' && flow.protocol === 'rpc'),
  ).name

function inRound({ held = [] as Leaf[], past = [] as Leaf[], cap = {}, ...more } = {}): TrapContext {
  const puzzles = past.map((each) => ({
    campaign: 'c1',
    id: '',
    round: 1,
    at_ms: 0,
    origin: 'planner' as const,
    leaves: [each],
  }))
  const constraints = new RoundConstraints(baseLimits(cap), [], puzzles)
  constraints.hold(held)
  return { round: { constraints, ...more } }
}

const violation: Record<string, () => string[]> = {
  'unsupported-fault': () =>
    rules([leaf('PodFailure', 'cart')], { limits: { guidedSpecs: false, refused: new Map([['PodFailure', {}]]) } }),
  'refused-type': () => rules([leaf('HTTPStatusCode', 'cart')]),
  'direct-only': () => rules([{ ...leaf('PodFailure', 'cart'), variant: 'IOLatency' }]),
  'memory-stress': () => rules([leaf('JVMMemoryStress', 'cart')]),
  parameters: () => rules([leaf('CPUStress', 'cart', { cpu_load: '80%' })]),
  'refused-field': () => specProblems({ exception_opt: 'x' }).map(({ rule }) => rule),
  'pinned-windows': () => specProblems({ duration: 5 }).map(({ rule }) => rule),
  'inbound-only': () => specProblems({ direction: 'from' }).map(({ rule }) => rule),
  'mysql-connector': () => specProblems({ mysql_connector: 8 }).map(({ rule }) => rule),
  'system-type': () => specProblems({ system: 'ts0', system_type: 'ts' }).map(({ rule }) => rule),
  'entrance-pod': () => rules([leaf('ContainerKill', 'storefront')], inTraffic()),
  'load-generator': () => rules([leaf('PodFailure', 'load-generator')]),
  'uncataloged-name': () => rules([leaf('DNSError', 'cart', { domain: 'example.com' })], { catalog: shop.catalog }),
  'not-in-catalog': () => rules([route('/c')], { catalog: twoRoutes }),
  'shadowed-point': () => rules([route('/b')], { catalog: twoRoutes }),
  'no-shell': () => rules([leaf('JVMException', 'cart')], { shellless: new Set(['cart']) }),
  'not-http-server': () => rules([leaf('HTTPRequestAbort', rpcServer())], inTraffic()).slice(0, 1),
  'unobserved-pair': () => rules([leaf('NetworkPartition', 'tax', { target_service: 'cart' })], inTraffic()),
  'cold-table': () =>
    rules([leaf('JVMMySQLException', 'orders', { table: 'archive', operation: 'select' })], inTraffic()),
  'unused-route': () => rules([route('/never')], inTraffic()),
  'uncalled-method': () =>
    rules([leaf('JVMException', 'promotions', { class: 'a.PromotionController', method: 'never' })], inTraffic()),
  'idle-service': () => rules([leaf('PodFailure', '__proto__')], inTraffic()),
  'under-cpu-limit': () =>
    rules([leaf('CPUStress', 'cart', { cpu_load: 80, cpu_worker: 2 })], { cpuLimits: new Map([['cart', 2]]) }),
  avoided: () => rules([route('/a')], { steering: steeringOf('avoid: service=cart') }),
  'one-leaf-per-app': () => rules([route('/a'), route('/b')]),
  'leaf-count': () => rules([...'abcdef'].map(outage), inRound()),
  'batches-off': () => rules(['cart', 'tax'].map(outage), inRound({ batches: false })),
  'cold-pool': () => rules([leaf('NetworkPartition', 'tax', { target_service: 'tax-rules' })], inRound({ cold: true })),
  'no-interaction': () => rules(['ads', 'tax-rules'].map(outage), { ...inTraffic(), ...inRound() }),
  'family-cap': () => rules(['cart', 'tax'].map(outage), inRound({ cap: { pod: 2 } })),
  alike: () => rules([outage('cart')], inRound({ held: [outage('cart')] })),
  repeat: () => rules([outage('cart')], inRound({ past: [outage('cart')] })),
  'brief-kill': () => cautionsOf([leaf('PodKill', 'cart')], {}).map(({ rule }) => rule),
}

test.each(traps.map(({ name }) => name))('the trap %s springs, and no other with it', (name) => {
  expect(violation[name]()).toEqual([name])
})

test('their sound neighbours pass', () => {
  const sound = [
    route('/carts/{id}'),
    leaf('NetworkPartition', 'tax', { target_service: 'tax-rules' }),
    leaf('JVMMySQLException', 'orders', { table: 'orders', operation: 'select' }),
    leaf('JVMException', 'promotions', { method: 'active' }),
    leaf('PodKill', 'pricing'),
  ]
  expect(checkLeaves(sound, shop)).toEqual([])
  expect(rules([route('/b')], { catalog: twoRoutes, exactPoints: true })).toEqual([])
  expect(
    rules([leaf('CPUStress', 'cart', { cpu_load: 80, cpu_worker: 3 })], { cpuLimits: new Map([['cart', 2]]) }),
  ).toEqual([])
})

test('on a cold pool, the catalog gives the entrance away', () => {
  expect(rules([leaf('PodFailure', 'storefront')], { catalog: shop.catalog })).toEqual(['entrance-pod'])
})

test('a shadowed point names the one that aegis would hit', () => {
  expect(checkLeaves([route('/b')], { catalog: twoRoutes })[0].reason).toContain(
    'it would inject HTTPRequestAbort cart GET /a',
  )
})

test("aegis's own refusals do not bind a direct backend, and the others do", () => {
  const context = { limits: { guidedSpecs: false }, entrance: 'storefront' } as const
  expect(rules([leaf('HTTPStatusCode', 'cart'), leaf('PodFailure', 'storefront')], context)).toEqual(['entrance-pod'])
})

test('a fault that the backend lacks is refused with its reason and the nearest alternative', () => {
  const refused = new Map([['PodFailure', { reason: 'it has no pods', nearest: 'PodKill' }]])
  const limits = { guidedSpecs: false, refused }
  expect(checkLeaves([leaf('PodFailure', 'cart'), leaf('PodKill', 'stock')], { limits })).toEqual([
    { rule: 'unsupported-fault', leaf: 0, reason: expect.stringContaining('it has no pods. Nearest: PodKill') },
  ])
})
