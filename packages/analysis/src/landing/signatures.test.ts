import { chaosTypeNames, chaosTypes } from '@stumper/shared'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { drawProfile, profilesOf } from '../../../../test/support/drawn-profiles.ts'
import { histogramOf, mergeHistograms } from '../histogram.ts'
import { verify } from '../verify.ts'

/** web calls orders, which reads a table and calls stock and then rates. `edit` changes what a drawing cannot say. */
function system({ orders = {}, stock = {}, requests = 100 } = {}, edit = (_) => {}) {
  const calls = [{ service: 'stock', route: '/items/*', ...stock }, { service: 'rates' }]
  const profile = drawProfile([
    { service: 'web', requests, calls: [{ service: 'orders', tables: { orders: 3 }, calls, ...orders }] },
  ])
  const { operations, edges } = profile
  const find = (matches) => operations.find(matches)
  const call = find((op) => op.peer === 'stock')
  edit({
    profile,
    call,
    served: find((op) => op.service === 'stock'),
    caller: find((op) => op.service === 'orders' && op.kind === 'server'),
    query: find((op) => op.table),
    toCall: edges.find(({ to }) => operations[to] === call),
    toCallee: edges.find(({ from }) => operations[from] === call),
  })
  return profile
}

const failing = (op, n, more = {}) => Object.assign(op, { errors: n, own_errors: n, ...more })
const ways = (way, n = 100) => ({ failures: { timeout: 0, refused: 0, dns: 0, [way]: n } })
const slowTail = (op, n, ms) => {
  op.self = mergeHistograms([histogramOf(Array(op.count - n).fill(1)), histogramOf(Array(n).fill(ms))])
}
const unanswered = (way, transitMs = 1) =>
  system({ stock: { refused: 100, transitMs } }, ({ call }) => Object.assign(call, ways(way)))
const spoiled = (more) =>
  system({}, ({ call, toCallee }) => {
    failing(call, 100, more)
    toCallee.disowned = 100
  })

/** What the abnormal window shows. */
const scenes = {
  refused: unanswered('refused'),
  reset: unanswered('reset'),
  unresolved: unanswered('dns'),
  hung: unanswered('timeout', 3000),
  slowLink: system({ stock: { transitMs: 301 } }),
  fewStalls: system({}, ({ call }) => slowTail(call, 10, 301)),
  slowCode: system({ stock: { selfMs: 302 } }),
  slowQuery: system({ orders: { tables: { orders: 303 } } }),
  thrown: system({ stock: { throws: 100 } }),
  failedQuery: system({}, ({ query }) => failing(query, 100)),
  replyCut: spoiled(ways('reset')),
  otherStatus: spoiled({ statuses: { 500: 100 } }),
  notFound: system({ stock: { throws: 100 } }, ({ call }) => Object.assign(call, { statuses: { 404: 100 } })),
  unreadable: system({}, ({ caller, toCall }) => {
    failing(caller, 100)
    toCall.disowned = 100
  }),
  skewed: system({}, ({ toCallee }) => Object.assign(toCallee, { skewed: 100 })),
  lost: system({ stock: { untraced: true } }),
}

/** For each type, scenes that confirm it, and look-alikes that must not. */
const outage = [
  ['refused', 'reset', 'hung'],
  ['unresolved', 'thrown', 'replyCut', 'lost'],
]
const starved = [['slowCode'], ['slowQuery', 'refused']]
const delay = [
  ['slowLink', 'hung'],
  ['slowCode', 'fewStalls', 'refused', 'reset', 'unresolved'],
]
const loss = [
  ['fewStalls', 'hung'],
  ['slowCode', 'refused', 'unresolved'],
]
const squeeze = [
  ['slowLink', 'hung'],
  ['slowCode', 'refused', 'unresolved'],
]
const notBroken = ['thrown', 'refused', 'unresolved', 'hung', 'slowLink']
const body = [['unreadable'], notBroken]
const rewrite = [['notFound'], notBroken]
const wrongValue = [
  ['thrown', 'unreadable'],
  ['refused', 'slowCode'],
]
const expectations = {
  PodKill: outage,
  PodFailure: outage,
  ContainerKill: outage,
  MemoryStress: [
    ['slowCode', 'refused', 'thrown'],
    ['slowQuery', 'unresolved'],
  ],
  JVMMemoryStress: [
    ['slowCode', 'refused', 'thrown'],
    ['slowQuery', 'unresolved'],
  ],
  CPUStress: starved,
  JVMCPUStress: starved,
  JVMGarbageCollector: starved,
  TimeSkew: [['skewed'], ['lost', 'slowLink']],
  HTTPRequestAbort: [['reset'], notBroken],
  HTTPResponseAbort: [['replyCut'], notBroken],
  HTTPResponseReplaceCode: [['otherStatus'], notBroken],
  HTTPRequestDelay: delay,
  HTTPResponseDelay: delay,
  HTTPResponseReplaceBody: body,
  HTTPResponsePatchBody: body,
  HTTPRequestReplacePath: rewrite,
  HTTPRequestReplaceMethod: rewrite,
  DNSError: [['unresolved'], ['refused', 'reset', 'hung', 'otherStatus']],
  DNSRandom: [
    ['refused', 'hung'],
    ['slowLink', 'otherStatus', 'thrown'],
  ],
  NetworkDelay: delay,
  NetworkLoss: loss,
  NetworkCorrupt: loss,
  NetworkDuplicate: squeeze,
  NetworkBandwidth: squeeze,
  NetworkPartition: [
    ['hung', 'refused'],
    ['slowLink', 'unresolved', 'otherStatus', 'thrown'],
  ],
  JVMLatency: [['slowCode'], ['slowLink', 'thrown']],
  JVMException: [['thrown'], ['unreadable', 'refused', 'otherStatus']],
  JVMReturn: wrongValue,
  JVMRuntimeMutator: wrongValue,
  JVMMySQLLatency: [['slowQuery'], ['slowCode', 'failedQuery']],
  JVMMySQLException: [['failedQuery'], ['thrown', 'slowQuery']],
}

function leafOf(chaos_type, app = undefined) {
  const onCaller = { net: { target_service: 'stock' }, dns: { domain: 'stock' }, db: { table: 'orders' } }
  const { shape } = chaosTypes[chaos_type]
  const target = onCaller[shape] ?? (shape === 'http' ? { route: '/items/*' } : {})
  const params = { latency: 300, delay_duration: 300, latency_duration: 300, time_offset: 300 }
  return { chaos_type, app: app ?? (onCaller[shape] ? 'orders' : 'stock'), target, params }
}

const judge = (leaf, abnormal, normal = system()) =>
  verify({ system: 'test', leaves: [leaf], profiles: profilesOf(normal, abnormal) }).leaves[0]

test.each(chaosTypeNames)('%s lands on its own signature, and not on a look-alike', (type) => {
  const [own, others] = expectations[type]
  expect([...own, ...others].filter((name) => judge(leafOf(type), scenes[name]).verdict === 'landed')).toEqual(own)
  expect(judge(leafOf(type), system()).verdict).toBe('noop')
})

test('spans that left the window may have been lost, so they do not prove a clock skew', () => {
  expect(judge(leafOf('TimeSkew'), scenes.lost)).toMatchObject({
    verdict: 'inconclusive',
    evidence: expect.stringContaining('lost spans would both explain'),
  })
})

describe("a caller is not blamed for its callee's trouble, when", () => {
  const onCaller = (type, abnormal) => judge(leafOf(type, 'orders'), abnormal).verdict

  test('its circuit breaker opens', () => {
    const open = (refused) => system({ orders: { throws: 90 }, stock: { refused } })
    expect([onCaller('JVMException', open(0)), onCaller('JVMException', open(10))]).toEqual(['landed', 'inconclusive'])
  })

  test('it pauses between retries', () => {
    const waiting = (tries) =>
      system({ orders: { selfMs: 302 }, stock: { refused: 100 } }, ({ toCall }) =>
        Object.assign(toCall, { count: 100 * tries, errors: 100 * tries }),
      )
    expect([onCaller('JVMLatency', waiting(1)), onCaller('JVMLatency', waiting(3))]).toEqual(['landed', 'inconclusive'])
  })

  test('it gives up before the call does', () => {
    const abnormal = system({ stock: { selfMs: 2000 } }, ({ caller }) => failing(caller, 100, ways('timeout')))
    expect(onCaller('JVMException', abnormal)).toBe('inconclusive')
  })
})

test("a slow method lands though its span ends with the caller's time-out", () => {
  const leaf = { ...leafOf('JVMLatency'), params: { latency_duration: 5000 } }
  const cut = system({ stock: { selfMs: 500 } }, ({ call }) => failing(call, 100, ways('timeout')))
  expect([judge(leaf, cut).verdict, judge(leaf, system({ stock: { selfMs: 500 } })).verdict]).toEqual([
    'landed',
    'noop',
  ])
})

test('a caught exception shows as a call that every request now makes', () => {
  const missing = (n) => system({}, ({ toCall }) => Object.assign(toCall, { count: n, parents: n }))
  expect(judge(leafOf('JVMException', 'orders'), missing(100), missing(40)).evidence).toMatch(/fell back on GET/)
  expect(judge(leafOf('JVMException', 'orders'), missing(70), missing(40)).verdict).toBe('noop')
})

test('a wrong value shows where the next service rejects it', () => {
  const rejected = system({ stock: { throws: 100 } }, ({ call }) => Object.assign(call, { statuses: { 400: 100 } }))
  const verdicts = [rejected, scenes.thrown].map((scene) => judge(leafOf('JVMReturn', 'orders'), scene).verdict)
  expect(verdicts).toEqual(['landed', 'noop'])
})

describe('in a window of a few seconds', () => {
  const outlasting = (stock) =>
    system({ stock }, ({ call, profile, toCallee }) => {
      call.self = histogramOf([])
      profile.edges.splice(profile.edges.indexOf(toCallee), 1)
      if (stock.selfMs) failing(call, 100, ways('timeout'))
    })

  test('a delay lands though no call ends in time', () => {
    expect(judge(leafOf('HTTPResponseDelay'), outlasting({ transitMs: 9000 })).evidence).toMatch(
      /100 of 100 .* still waiting/,
    )
  })

  test('calls that a slow callee holds past the end are neither delayed nor unanswered', () => {
    for (const type of ['HTTPResponseDelay', 'NetworkPartition', 'PodFailure'])
      expect(judge(leafOf(type), outlasting({ selfMs: 9000 })).verdict, type).not.toBe('landed')
  })
})

test('a memory gauge with no limit leaves an unfelt stress in doubt, and a flat one confirms no slowdown', () => {
  const using = (mib, stock = {}) => {
    const bytes = mib * 2 ** 20
    const gauges = [{ service: 'stock', gauge: 'memory_bytes', samples: 10, min: bytes, mean: bytes, max: bytes }]
    return { ...system({ stock }), gauges }
  }
  const windows = [using(600, { selfMs: 8 }), using(600), using(80, { selfMs: 300 }), using(80)]
  const verdicts = windows.map((abnormal) => judge(leafOf('MemoryStress'), abnormal, using(80)).verdict)
  expect(verdicts).toEqual(['landed', 'inconclusive', 'inconclusive', 'noop'])
  const sized = (memory_size) => judge({ ...leafOf('MemoryStress'), params: { memory_size } }, using(600), using(80))
  expect([sized(512).verdict, sized(2048).verdict]).toEqual(['landed', 'inconclusive'])
})

test('the sentence of evidence supports its verdict', () => {
  const count = fc.oneof(fc.constant(0), fc.integer({ min: 0, max: 30 }))
  const time = fc.constantFrom(1, 2, 8, 400, 4000)
  const stock = fc.record({
    selfMs: time,
    transitMs: time,
    throws: count,
    refused: count,
    pod: fc.constantFrom('first', 'new'),
  })
  const tail = fc.option(fc.record({ n: count, ms: time, on: fc.constantFrom('call', 'served') }))
  const window = fc
    .tuple(stock, fc.integer({ min: 90, max: 200 }), tail)
    .map(([stock, requests, tail]) =>
      system({ stock, requests }, (ops) => tail && slowTail(ops[tail.on], tail.n, tail.ms)),
    )
  const ms = (figure, unit) => Number(figure) * (unit === 's' ? 1000 : 1)
  const supported = (type, normal, abnormal) => {
    const { verdict, noop_cause, evidence } = judge(leafOf(type), abnormal, normal)
    expect(evidence).not.toMatch(/NaN|undefined|Infinity|: [,;.]/)
    if (/^(no-traffic|cold-table|route-never-called)/.test(noop_cause ?? '')) expect(evidence).toMatch(/had no spans/)
    if (verdict !== 'landed') return
    const [, was, wasUnit, is, isUnit] = /median of (\S+) (m?s) .*? to (\S+) (m?s)/.exec(evidence) ?? []
    if (was) expect(ms(is, isUnit), evidence).toBeGreaterThan(ms(was, wasUnit))
    const [, hits, n, usual, usualN] = (/(\d+) of (\d+) .*against (\d+) of (\d+)/.exec(evidence) ?? []).map(Number)
    if (n) expect(hits / n, evidence).toBeGreaterThan(usual / (usualN || 1))
    else expect(evidence).toMatch(/were new in the abnormal window, and [1-9]\d* calls? to it/)
  }
  fc.assert(
    fc.property(fc.constantFrom(...chaosTypeNames), fc.oneof(fc.constant(system()), window), window, supported),
    {
      numRuns: 400,
    },
  )
})
