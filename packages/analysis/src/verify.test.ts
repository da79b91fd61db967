import { chaosTypeNames, gradeSchema } from '@stumper/shared'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { drawProfile, profilesOf } from '../../../test/support/drawn-profiles.ts'
import { histogramOf, mergeHistograms } from './histogram.ts'
import {
  callGraph,
  entranceService,
  grade as gradePuzzle,
  operationsHit,
  rulesSchema,
  rulesSettings,
  verify,
} from './index.ts'

/** web calls orders, which reads a table and calls stock and then the gRPC service rates. web also calls help. */
function system({ web = {}, orders = {}, stock = {}, rates = {}, help = {} } = {}, gauges = []) {
  const below = [
    { service: 'stock', route: '/items/*', ...stock },
    { service: 'rates', protocol: 'rpc', ...rates },
  ]
  return drawProfile(
    [
      {
        service: 'web',
        route: '/buy',
        calls: [{ service: 'orders', tables: { orders: 3 }, calls: below, ...orders }],
        ...web,
      },
      { service: 'web', route: '/help', calls: [{ service: 'help', ...help }], ...web },
    ],
    gauges,
  )
}

const leaf = (chaos_type, app, target = {}, params = {}) => ({ chaos_type, app, target, params })
const inputOf = (abnormal, leaves, more = {}) => ({
  system: 'test',
  leaves,
  profiles: profilesOf(system(), abnormal),
  ...more,
})
const verdicts = (...given) => verify(inputOf(...given)).leaves.map((one) => one.noop_cause ?? one.verdict)
function grade(...given) {
  const input = inputOf(...given)
  return gradeSchema.parse(gradePuzzle({ ...input, verification: verify(input) }))
}
const cpu = (service, median, max = median) => [
  { service, gauge: 'cpu_limit', samples: 12, min: 0.1, mean: median * 0.9, median, max },
]

describe('a victim does not pass for the target', () => {
  test('of a slow method', () => {
    const claims = ['stock', 'orders', 'web'].map((app) => leaf('JVMLatency', app, {}, { latency_duration: 500 }))
    expect(verdicts(system({ stock: { selfMs: 502 } }), claims)).toEqual([
      'landed',
      'no-visible-effect',
      'no-visible-effect',
    ])
  })

  test('of an exception', () => {
    const claims = ['stock', 'orders'].map((app) => leaf('JVMException', app))
    expect(verdicts(system({ stock: { throws: 60 } }), claims)).toEqual(['landed', 'no-visible-effect'])
  })

  test('of an outage, upstream or downstream', () => {
    const claims = ['orders', 'web', 'stock'].map((app) => leaf('PodFailure', app))
    const [target, ...victims] = verdicts(system({ orders: { refused: 100 } }), claims)
    expect(target).toBe('landed')
    expect(victims).not.toContain('landed')
  })

  test('of a starved caller, whose calls all seem slow on the way', () => {
    const starved = system({
      orders: { selfMs: 90, transitMs: 90 },
      stock: { transitMs: 90 },
      rates: { transitMs: 90 },
    })
    const claims = [leaf('CPUStress', 'orders'), leaf('CPUStress', 'stock'), leaf('NetworkDelay', 'rates')]
    claims.push(leaf('HTTPRequestDelay', 'stock'))
    expect(verdicts(starved, claims).map((verdict) => verdict === 'landed')).toEqual([true, false, false, false])
  })

  test('of a slow link, whose calls are all answered', () => {
    const claims = [
      leaf('NetworkDelay', 'stock', { target_service: 'orders' }),
      leaf('NetworkPartition', 'orders', { target_service: 'stock' }),
      leaf('DNSError', 'orders', { domain: 'stock' }),
    ]
    expect(verdicts(system({ stock: { transitMs: 2000 } }), claims)).toEqual([
      'landed',
      'no-visible-effect',
      'no-visible-effect',
    ])
  })
})

test('a delay on the way is not a slow callee, nor a delay of another length or route', () => {
  const delay = (route, delay_duration) => leaf('HTTPRequestDelay', 'stock', { route }, { delay_duration })
  const claims = [
    delay('/items/{id}', 300),
    delay('/items/{id}', 5000),
    delay('/other', 300),
    leaf('JVMLatency', 'stock'),
  ]
  expect(verdicts(system({ stock: { transitMs: 301 } }), claims)).toEqual([
    'landed',
    'no-visible-effect',
    'route-never-called',
    'no-visible-effect',
  ])
})

test("a delay lands though the caller's time-out cuts it to less than half", () => {
  const claims = [
    leaf('HTTPResponseDelay', 'stock', { route: '/items/*' }, { delay_duration: 5000 }),
    leaf('NetworkDelay', 'orders', { target_service: 'stock' }, { latency: 5000 }),
  ]
  const abnormal = system({ stock: { transitMs: 400 } })
  abnormal.operations.find((op) => op.peer === 'stock').failures = { timeout: 100, refused: 0, dns: 0 }
  expect(verdicts(abnormal, claims)).toEqual(['landed', 'landed'])
})

test('a slight slowdown confirms a narrow link, unless other links have it too', () => {
  const claim = [leaf('NetworkBandwidth', 'orders', { target_service: 'stock' })]
  const slight = { transitMs: 5 }
  expect(verdicts(system({ stock: slight }), claim)).toEqual(['landed'])
  expect(verdicts(system({ stock: slight, help: slight }), claim)).toEqual(['inconclusive'])
})

test('one stalled span confirms a collection only as the fault begins, and where stalls are rare', () => {
  const busy = { web: { requests: 1000 } }
  function stalled(bucket, services = ['stock']) {
    const profile = system(busy)
    for (const op of profile.operations.filter(({ service }) => services.includes(service))) {
      op.self = mergeHistograms([op.self, histogramOf(op.service === 'stock' ? [300] : Array(5).fill(300))])
      op.longest_self = { ms: 300, bucket }
    }
    return profile
  }
  const on = (abnormal) =>
    verdicts(abnormal, [leaf('JVMGarbageCollector', 'stock')], { profiles: profilesOf(system(busy), abnormal) })[0]
  expect(on(stalled(0))).toBe('landed')
  expect(on(stalled(30))).not.toBe('landed')
  expect(on(stalled(0, ['stock', 'help', 'web']))).not.toBe('landed')
})

test('a signature on most of a few spans is no no-op, even where it may be chance', () => {
  const profiles = profilesOf(system({ web: { requests: 3 } }), system({ web: { requests: 3 }, stock: { throws: 2 } }))
  const rules = rulesSchema.parse({ suggestive: 1e-9, significance: 1e-9 })
  expect(verify({ system: 'test', leaves: [leaf('JVMException', 'stock')], profiles }, rules).leaves[0].verdict).toBe(
    'inconclusive',
  )
})

test('evidence is a sentence with figures, and names traces to look at', () => {
  const claim = leaf('JVMMySQLLatency', 'orders', { table: 'ORDERS', operation: 'select' }, { latency_duration: 400 })
  const [verdict] = verify(inputOf(system({ orders: { tables: { orders: 403 } } }), [claim])).leaves
  expect(verdict.evidence).toMatch(
    /^The self time of SELECT orders in orders went from a median of [\d.]+ ms .* 100 of 100 spans slow against 0 of 100 \(p < 1e-9\)\.$/,
  )
  expect(verdict.example_trace_ids).toEqual(['slow-orders'])
})

test('an exception that is caught shows as calls that no longer happen', () => {
  expect(verdicts(system({ orders: { returnsEarly: 50 } }), [leaf('JVMException', 'orders')])).toEqual(['landed'])
})

test.each([
  ['cold-table', leaf('JVMMySQLException', 'orders', { table: 'archive' })],
  ['method-never-called', leaf('JVMException', 'orders', { class: 'a.Refunds', method: 'refund' })],
  ['no-traffic-on-pair', leaf('NetworkLoss', 'help', { target_service: 'stock' })],
  ['not-http-server', leaf('HTTPRequestAbort', 'rates', { route: '/api' })],
  ['no-traffic', leaf('PodFailure', 'idle')],
])('a no-op names its likely cause: %s', (cause, claim) => {
  expect(verdicts(system(), [claim])).toEqual([cause])
})

test('a leaf that another one starves of requests is not called cold', () => {
  const batch = [leaf('JVMException', 'orders'), leaf('HTTPRequestAbort', 'stock', { route: '/items/*' })]
  expect(verdicts(system({ orders: { throws: 100 } }), batch)).toEqual(['landed', 'no-traffic'])
})

test('CPU stress lands at the limit once a request has waited, and not under it', () => {
  function at(shares, waited = 0) {
    const abnormal = system({}, cpu('stock', ...shares))
    const op = abnormal.operations.find(({ service }) => service === 'stock')
    op.self = mergeHistograms([op.self, histogramOf(Array(waited).fill(8))])
    const profiles = profilesOf(system({}, cpu('stock', 0.1)), abnormal)
    return verdicts(abnormal, [leaf('CPUStress', 'stock')], { profiles })[0]
  }
  expect([at([1], 5), at([1])]).toEqual(['landed', 'inconclusive'])
  expect([at([0.93, 1], 5), at([0.7]), at([0.1])]).toEqual(['under-cpu-limit', 'under-cpu-limit', 'never-injected'])
})

test('a resource that was never injected explains a no-op, but spans outweigh it', () => {
  const resources = [{ leaf: 0, kind: 'JVMChaos', name: 'x', injected: false, recovered: false, detail: '' }]
  const claim = [leaf('JVMException', 'stock')]
  expect(verdicts(system(), claim, { resources })).toEqual(['never-injected'])
  expect(verdicts(system({ stock: { throws: 50 } }), claim, { resources })).toEqual(['landed'])
})

describe('missing data is inconclusive, never a no-op or an outage:', () => {
  const claims = [leaf('PodFailure', 'stock'), leaf('JVMException', 'stock')]
  const cutShort = system()
  for (const service of cutShort.services) service.spans.fill(0, 30)
  const fresh = { pod: 'second' }
  test.each([
    ['an empty window', drawProfile([]), {}],
    ['a window that stops halfway', cutShort, {}],
    ['no profile', system(), { profiles: null }],
    ['a restart that the platform reports', system({ stock: { refused: 100 } }), { disturbance: 'it was restarted' }],
    [
      'a restart that new pods show',
      system({ web: fresh, orders: fresh, stock: { ...fresh, refused: 20 }, rates: fresh }),
      {},
    ],
  ])('%s', (_, abnormal, more) => {
    expect(verdicts(abnormal, claims, more)).toEqual(['inconclusive', 'inconclusive'])
    expect(grade(abnormal, claims, more)).toMatchObject({ outcome: 'inconclusive', slo: { impact: null } })
  })

  test('one service whose spans were lost', () => {
    expect(verdicts(system({ stock: { untraced: true } }), claims)).toEqual(['inconclusive', 'inconclusive'])
  })

  test('a service with no traced caller that falls silent while others report', () => {
    const poller = { service: 'poller' }
    const profiles = profilesOf(drawProfile([{ service: 'web' }, poller]), drawProfile([poller]))
    const onWeb = [leaf('PodFailure', 'web'), leaf('JVMException', 'web')]
    expect(verdicts(system(), onWeb, { profiles })).toEqual(['inconclusive', 'inconclusive'])
  })

  test('a target with one request', () => {
    expect(verdicts(system({ web: { requests: 1 } }), [leaf('NetworkDelay', 'help')])).toEqual(['inconclusive'])
  })
})

test('no fault of any type lands between two healthy windows, whatever their traffic', () => {
  const apps = fc.constantFrom('web', 'orders', 'stock', 'rates', 'help', '__proto__')
  const requests = fc.integer({ min: 1, max: 200 })
  fc.assert(
    fc.property(
      fc.constantFrom(...chaosTypeNames),
      apps,
      requests,
      fc.double({ min: 1, max: 6, noNaN: true }),
      (type, app, n, selfMs) => {
        const { leaves, outcome, hard, simulated_rca } = grade(system({ web: { requests: n }, stock: { selfMs } }), [
          leaf(type, app),
        ])
        expect([leaves[0].verdict, outcome]).not.toContain('landed')
        expect({ hard, simulated_rca }).toEqual({ hard: false, simulated_rca: null })
      },
    ),
  )
})

describe('the SLO', () => {
  const slo = (abnormal, more = {}, rules = undefined) => verify(inputOf(abnormal, [], more), rules).slo

  test('is judged for each endpoint', () => {
    expect(slo(system({ help: { selfMs: 400 } }))).toMatchObject({
      impact: 'violated',
      damage: 0.5,
      breaches: [{ endpoint: 'GET /help' }],
    })
  })

  test('is judged against the baseline, not against zero', () => {
    const failing = system({ help: { throws: 20 } })
    expect(slo(failing).impact).toBe('violated')
    expect(slo(failing, { profiles: profilesOf(system({ help: { throws: 17 } }), failing) }).impact).toBe('intact')
  })

  test('sees harm that is spread over endpoints with a few requests each', () => {
    const wide = (broken) =>
      drawProfile(
        Array.from({ length: 40 }, (_, i) => ({
          service: 'web',
          route: `/${'x'.repeat(i + 1)}`,
          requests: 2,
          throws: i < broken ? 2 : 0,
        })),
      )
    expect(slo(wide(6), { profiles: profilesOf(wide(0), wide(6)) }).breaches).toHaveLength(6)
  })

  test('does not list an endpoint with a few stray failures beside one that broke', () => {
    const site = (cart, login) =>
      drawProfile([
        { service: 'web', route: '/cart', requests: 27, throws: cart },
        { service: 'web', route: '/login', requests: 22, throws: login },
        { service: 'web', route: '/home', requests: 100 },
      ])
    const { breaches } = slo(site(27, 2), { profiles: profilesOf(site(0, 0), site(27, 2)) })
    expect(breaches.map(({ endpoint }) => endpoint)).toEqual(['GET /cart'])
  })

  test('leaves out probes and background work', () => {
    const site = (throws, route, kind = 'server') => {
      const profile = drawProfile([
        { service: 'web', route, throws },
        { service: 'web', route: '/buy' },
      ])
      profile.operations[0].kind = kind
      return profile
    }
    const impactOn = (...what) => slo(system(), { profiles: profilesOf(site(0, ...what), site(100, ...what)) }).impact
    expect([impactOn('/healthz'), impactOn('/sweep', 'internal'), impactOn('/mail', 'consumer')]).toEqual(
      Array(3).fill('intact'),
    )
    expect([impactOn('/cart'), impactOn('/healthcare/plans')]).toEqual(['violated', 'violated'])
  })

  test('cannot be judged by a slowdown that most services share', () => {
    const chain = (selfMs, first = selfMs) =>
      drawProfile([{ service: 'web', selfMs: first, calls: [...'abcdef'].map((service) => ({ service, selfMs })) }])
    const impactOf = (abnormal) => slo(abnormal, { profiles: profilesOf(chain(20), abnormal) }).impact
    expect([impactOf(chain(50)), impactOf(chain(50, 2000)), impactOf(chain(20, 230))]).toEqual([
      null,
      'violated',
      'violated',
    ])
  })

  test('follows the entrance and the rules that are set', () => {
    const slowHelp = system({ help: { selfMs: 400 } })
    expect(slo(slowHelp, { entrance: 'orders' }).impact).toBe('intact')
    expect(slo(slowHelp, {}, rulesSchema.parse({ slo_ms: 1000 })).impact).toBe('intact')
    expect(rulesSettings.parse({ STUMPER_RULES: '{"slo_ms": 1000}' }).STUMPER_RULES.slo_ms).toBe(1000)
    expect(rulesSettings.safeParse({ STUMPER_RULES: '{"slo": 1}' }).success).toBe(false)
  })
})

describe('a grade', () => {
  const slowStock = system({ stock: { selfMs: 502 } })
  const onStock = leaf('JVMLatency', 'stock', {}, { latency_duration: 500 })

  test('counts hops from the entrance to the method, and finds an obvious fault easy', () => {
    expect(grade(slowStock, [onStock])).toMatchObject({
      outcome: 'valid',
      path: ['web', 'orders', 'stock'],
      simulated_rca: { inference_chain_length: 3, decoy_hypotheses: [], estimated_difficulty: 'medium' },
      panel: { deviation: ['stock'], attribution: ['stock'], walk: ['stock'] },
      axes: { granularity: 0.5, user_impact: 0.5, inference_distance: 0.5, blast_radius: 0.5 },
      hard: false,
      hard_by: 'panel',
      control: false,
    })
  })

  test('has suspects that do not depend on the claim', () => {
    expect(grade(slowStock, [leaf('PodKill', 'help')])).toMatchObject({
      suspects: ['stock'],
      control: true,
      simulated_rca: null,
    })
  })

  test('is not hard when a louder service harms as many users, though nothing was injected there', () => {
    const masked = grade(system({ stock: { selfMs: 152 }, help: { selfMs: 5000 } }), [
      { ...onStock, params: { latency_duration: 150 } },
    ])
    expect(masked).toMatchObject({ hard: false, fairness: 'ambiguous', also_accepted: ['help'], decoys: [] })
  })

  test('never counts an absorbed fault as a win, and notes where the detector disagrees', () => {
    const quiet = system({ stock: { selfMs: 32 }, help: { selfMs: 70 } })
    const ending = { detector: { verdict: 'fired', issues: [] } }
    expect(grade(quiet, [{ ...onStock, params: { latency_duration: 30 } }], { ending })).toMatchObject({
      outcome: 'absorbed',
      hard: false,
      hard_by: null,
      retro_grade: {
        detector_verdict: 'fired',
        slo_impact: 'intact',
        notes: expect.stringContaining('The detector fired, though'),
      },
    })
  })

  test('says whether the leaves of a batch meet in the same requests', () => {
    const all = system({ stock: { selfMs: 502 }, rates: { selfMs: 502 }, help: { selfMs: 502 } })
    const withOther = (app) => grade(all, [onStock, { ...onStock, app }]).entangled
    expect([withOther('rates'), withOther('help'), grade(all, [onStock]).entangled]).toEqual([true, false, null])
  })

  test('keeps a landed fault whose datapack was never built, and ends failed and cancelled puzzles', () => {
    const failure = { cause: 'build-failed', detail: 'no logs' }
    const without = (ending) =>
      gradePuzzle({ system: 'test', leaves: [onStock], verification: null, profiles: null, ending }).outcome
    expect(grade(slowStock, [onStock], { ending: { failure } }).outcome).toBe('valid')
    expect([without({ failure }), without({ cancelled: true })]).toEqual(['environment-failure', 'cancelled'])
  })

  test('compares the prediction with what happened', () => {
    const held = (hard) =>
      grade(slowStock, [onStock], { prediction: { landed: 0.9, valid: 0.8, hard } }).prediction.held
    expect([held(0.1), held(0.7)]).toEqual([true, false])
  })
})

test('one profile gives the entrance, the call graph and the traffic of a point', () => {
  const profile = system()
  expect(entranceService(profile, { system: 'unknown' })).toBe('web')
  expect(callGraph(profile)).toContainEqual({
    caller: 'orders',
    callee: 'rates',
    count: 100,
    errors: 0,
    protocol: 'rpc',
  })
  expect(operationsHit(leaf('HTTPRequestAbort', 'stock', { route: '/items/42' }), profile)).toMatchObject([
    { route: '/items/*' },
  ])
})
