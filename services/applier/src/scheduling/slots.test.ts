import { campaignConfigSchema, emptySystem } from '@stumper/shared'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { emptySlotTable, withClaims } from './slots.ts'

function system(name, { waiting = 20, k_outer = 10, stages = [], ...campaign } = {}) {
  const open = Array.from({ length: waiting }, (_, n) => ({
    campaign: 'c',
    puzzle: `p${n}`,
    planned_seq: n,
    stage: stages[n] ?? 'proposed',
    trial: n === 5,
  }))
  const config = campaignConfigSchema.parse({ k_outer })
  return {
    ...emptySystem(name),
    open,
    campaigns: [{ id: 'c', config, status: 'running', in_flight_limit: null, ...campaign }],
  }
}

const claim = (table, systems, situation = {}) =>
  withClaims(table, {
    systems,
    replica: 'a',
    slots: 10,
    dead: [],
    maxInFlight: Number.POSITIVE_INFINITY,
    poolSize: () => 10,
    shuns: () => false,
    leftMs: (wait) => wait.for_ms,
    ...situation,
  })

const bySystem = ({ claims }) =>
  claims
    .map((held) => held.system)
    .sort()
    .join('')

test('puzzles in flight are the least of K_outer, the pool, and replicas times slots', () => {
  const upTo = (max) => fc.integer({ min: 1, max })
  fc.assert(
    fc.property(upTo(20), upTo(20), upTo(5), upTo(5), (k_outer, pool, replicas, slots) => {
      let table = emptySlotTable
      for (let n = 0; n < replicas; n++)
        table = claim(table, [system('x', { k_outer })], { replica: `r${n}`, slots, poolSize: () => pool })
      expect(new Set(table.claims.map((held) => held.puzzle)).size).toBe(Math.min(k_outer, pool, replicas * slots))
    }),
  )
})

test('a cluster-wide limit is shared evenly, and room that one campaign cannot use goes to the other', () => {
  expect(bySystem(claim(emptySlotTable, [system('x'), system('y')], { maxInFlight: 6 }))).toBe('xxxyyy')
  expect(bySystem(claim(emptySlotTable, [system('x'), system('y', { k_outer: 1 })], { maxInFlight: 6 }))).toBe('xxxxxy')
})

test('a campaign whose traces hang leaves a slot for one that is between rounds', () => {
  const hung = claim(emptySlotTable, [system('x'), system('y', { waiting: 0 })], { slots: 4 })
  expect(bySystem(claim(hung, [system('x'), system('y')], { slots: 4 }))).toBe('xxxy')
})

test("a dead replica's injections are taken over with their namespaces, even beyond the survivor's slots", () => {
  const before = claim(emptySlotTable, [system('x', { k_outer: 3 })], { replica: 'dead' })
  const table = {
    ...before,
    claims: before.claims.map((held, n) => ({ ...held, namespace: `x${n}`, sending: n === 1 })),
  }
  const after = claim(table, [system('x', { stages: ['submitted', 'submitting'] })], { slots: 1, dead: ['dead'] })
  expect(after.claims.map(({ puzzle, replica, namespace, sending }) => [puzzle, replica, namespace, sending])).toEqual([
    ['p0', 'a', 'x0', false],
    ['p1', 'a', 'x1', false],
  ])
})

test('a pause starts nothing, except the trial of a pause for platform damage', () => {
  const paused = (kind) => claim(emptySlotTable, [system('x', { status: 'paused', pause: { kind } })]).claims
  expect(paused('command')).toEqual([])
  expect(paused('platform-damage')).toMatchObject([{ puzzle: 'p5' }])
})

test('a system that is held back, or on a ramp, holds up no other', () => {
  const held = { ...emptySlotTable, waits: [{ system: 'x', since_ms: 0, tries: 1, at_ms: 0, for_ms: 5 }] }
  expect(bySystem(claim(held, [system('x'), system('y', { in_flight_limit: 2 })]))).toBe('yy')
})
