import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { drawLogs, drawProfile, profilesOf } from '../../../../test/support/drawn-profiles.ts'
import { audit, failedAudit, grade, scoreAnswer, solves, verify } from '../index.ts'

/** web calls orders, which calls stock and then rates. A nightly job of its own calls archive. */
function system({ orders = {}, stock = {}, rates = {}, archive = {} } = {}, logs = undefined) {
  const calls = [
    { service: 'stock', ...stock },
    { service: 'rates', ...rates },
  ]
  const profile = drawProfile([
    { service: 'web', route: '/buy', calls: [{ service: 'orders', calls, ...orders }] },
    { service: 'nightly', requests: 60, calls: [{ service: 'archive', ...archive }] },
  ])
  return { ...profile, logs: logs && drawLogs(logs) }
}

const leaf = (chaos_type, app, params = {}, target = {}) => ({ chaos_type, app, target, params })
const delay = (app, ms) => leaf('JVMLatency', app, { latency_duration: ms })
const answer = (causes, more = {}) => ({ opponent: 'mine', version: '', status: 'answered', causes, ...more })

function graded(abnormal, leaves, { normal = system(), ...more } = {}) {
  const input = { system: 'test', entrance: 'web', leaves, profiles: profilesOf(normal, abnormal), ...more }
  return grade({ ...input, verification: verify(input) })
}

describe('a quiet cause beside a loud fault that no user waits for', () => {
  const abnormal = system({ stock: { selfMs: 400 }, archive: { selfMs: 5000 } })
  const leaves = [delay('archive', 5000), delay('stock', 400)]

  test('has one cause, which the careful reasoning finds and the sums of added time do not', () => {
    const result = graded(abnormal, leaves)
    expect(result).toMatchObject({ roles: ['distractor', 'cause'], culprits: [['stock']], fairness: 'fair' })
    expect(result.decoys).toEqual([{ service: 'archive', evidence: expect.stringContaining('60 of 60 spans slow') }])
    expect([result.suspects[0], result.panel.attribution[0]]).toEqual(['stock', 'archive'])
    expect(result.solution.map(({ about, service }) => `${about} ${service}`)).toEqual(
      expect.arrayContaining(['alert web', 'cause stock', 'decoy archive']),
    )
  })

  test('is not hard while one shortcut solves it', () => {
    const { panel, hard } = graded(abnormal, leaves)
    expect([panel.alerted[0], hard]).toEqual(['stock', false])
  })

  test('is hard for a named opponent that blames the distractor', () => {
    expect(graded(abnormal, leaves, { answers: [answer(['archive', 'stock'])] })).toMatchObject({
      hard: true,
      hard_by: 'mine',
    })
  })
})

test.each([
  [['stock', 'rates'], undefined, true],
  [['stock', 'orders', 'rates'], undefined, false],
  [['stock', 'rates'], ['stock'], false],
  [['stock', 'rates'], ['stock', 'rates', 'orders'], false],
])('of two causes, the ranking %j with the set %j solves it: %s', (ranking, root_causes, solved) => {
  const abnormal = system({ stock: { selfMs: 400 }, rates: { selfMs: 500 } })
  const result = graded(abnormal, [delay('stock', 400), delay('rates', 500)], {
    answers: [answer(ranking, { root_causes })],
  })
  expect(result).toMatchObject({ culprits: [['stock'], ['rates']], shape: 'several-causes', hard: !solved })
})

describe('a caller that fails after a good reply', () => {
  function failingAfterReply(logs) {
    const profile = system({}, logs)
    const at = (service, kind) => profile.operations.findLastIndex((op) => op.service === service && op.kind === kind)
    const [served, call] = [at('orders', 'server'), at('orders', 'client')]
    Object.assign(profile.operations[served], { errors: 100, own_errors: 100 })
    for (const index of [at('web', 'client'), at('web', 'server')]) profile.operations[index].errors = 100
    for (const edge of profile.edges) {
      if (edge.from === served && edge.to === call) edge.disowned = 100
      edge.errors = profile.operations[edge.to].errors
    }
    return profile
  }
  const leaves = [leaf('JVMReturn', 'rates')]
  const normal = system({}, { orders: { asked: 100 } })
  const wrong = { normal, answers: [answer(['web'])] }

  test('is ambiguous: both answers count, and it is never hard', () => {
    expect(graded(failingAfterReply({ orders: { asked: 100 } }), leaves, wrong)).toMatchObject({
      outcome: 'valid',
      fairness: 'ambiguous',
      also_accepted: ['orders'],
      culprits: [['rates', 'orders']],
      hard: false,
    })
  })

  test.each([
    ['ERROR no such currency', 'fair'],
    ['ERROR thrown by byteman', 'ambiguous'],
  ])('with "%s" in the log of the sender is %s', (line, fairness) => {
    const before = system({}, { rates: { asked: 100 } })
    const abnormal = failingAfterReply({ rates: { [`asked > ${line}`]: 100 } })
    expect(graded(abnormal, leaves, { ...wrong, normal: before })).toMatchObject({
      fairness,
      hard: fairness === 'fair',
    })
  })
})

test('a service that is passed over never changes a score', () => {
  const names = fc.uniqueArray(fc.constantFrom('a', 'b', 'c', 'd', 'e'), { minLength: 1 })
  fc.assert(
    fc.property(names, names, fc.nat(5), (ranking, causes, place) => {
      const key = { culprits: causes.map((cause) => [cause]), passed_over: ['unsure'] }
      expect(scoreAnswer(answer(ranking.toSpliced(place, 0, 'unsure')), key)).toEqual(scoreAnswer(answer(ranking), key))
      expect(scoreAnswer(answer(ranking), key).solved).toBe(solves(ranking, key))
    }),
  )
})

test('an audit finds the guess that a benchmark falls to, and the shortcut that the panel leans on', () => {
  const puzzle = (cause, alert, panel = { one: ['x'], two: ['x'] }) => ({
    key: { culprits: [[cause]], passed_over: [] },
    hard: !Object.values(panel).flat().includes(cause),
    fair: true,
    alerts: [alert],
    ranking: { suspects: [cause], panel },
  })
  const spread = ['c', 'd', 'e', 'f', 'g', 'h'].map((name) => puzzle(name, name))
  const rows = audit([
    puzzle('a', '/a'),
    puzzle('b', '/b'),
    ...spread,
    puzzle('a', '/a', { one: ['a'], two: ['x'] }),
    puzzle('b', '/b', { one: ['b'], two: ['b'] }),
  ])
  expect(failedAudit(rows)).toMatchObject([{ method: 'same-alerts', hard: { solved: 2, of: 8 } }])
  expect(rows.filter(({ kind }) => kind === 'shortcut')).toMatchObject([
    { method: 'one', all: { solved: 2, of: 10 }, hard: { solved: 0 }, left_out: { solved: 1, of: 9 } },
    { method: 'two', left_out: { solved: 0, of: 8 } },
  ])
})

test.each([
  [['stock', 'rates'], 'fair'],
  [['stock', 'rates', 'orders', 'archive'], 'ambiguous'],
])('slow queries of %j, among five services on one database, are %s', (slowed, fairness) => {
  const querying = (slow) => {
    const tables = (service) => ({ service, tables: { rows: slow.includes(service) ? 400 : 3 } })
    const calls = ['stock', 'rates', 'orders', 'archive', 'users'].map(tables)
    const profile = drawProfile([{ service: 'web', calls }])
    for (const op of profile.operations) if (op.protocol === 'db') op.peer = 'postgres'
    return profile
  }
  const leaves = slowed.map((app) => leaf('JVMMySQLLatency', app, { latency_duration: 400 }, { table: 'rows' }))
  expect(graded(querying(slowed), leaves, { normal: querying([]) }).fairness).toBe(fairness)
})

test.each([10, 30, 90])('shortcuts blame the caller for %i calls in 100 that found no address', (refused) => {
  const { panel } = graded(system({ stock: { refused } }), [leaf('DNSError', 'orders', {}, { domain: 'stock' })])
  for (const name of ['callee', 'last-reply', 'alerted', 'awaited', 'per-alert', 'critical-path'])
    expect(panel[name][0], name).toBe('orders')
})
