import { readFileSync } from 'node:fs'
import { loadSystem } from '@stumper/sandbox/simulator'
import { families } from '@stumper/shared'
import { DatapackReader, gradeDatapack } from '@stumper/telemetry'
import { expect, test } from 'vitest'
import { damages } from '../bench/accuracy/damage.ts'
import { scoreRealPacks } from '../bench/accuracy/real-packs.ts'
import { scoreSimulated } from '../bench/accuracy/simulated.ts'
import { needs, sharedPath } from './support/requirements.ts'

const patient = { timeout: 600_000 }

test.for([
  {
    set: 'datapacks',
    falseClaims: 252,
    least: {
      'other faults confirmed': 28,
      'return and exception faults confirmed': 18,
      'false claims refuted': 249,
      'first suspect right, suspects, other': 28,
      'first suspect right, suspects, all': 46,
      'first suspect right, deviation, all': 46,
      'first suspect right, attribution, all': 46,
      'first suspect right, walk, all': 41,
      'other faults called fair': 28,
      'return and exception faults called fair': 16,
    },
    anyFault: { most: 4, of: 3968 },
  },
  {
    set: 'recorded',
    falseClaims: 107,
    least: {
      'other faults confirmed': 18,
      'return and exception faults confirmed': 3,
      'false claims refuted': 101,
      'first suspect right, suspects, all': 20,
    },
    anyFault: { most: 2, of: 1152 },
  },
  {
    set: 'otel-demo',
    falseClaims: 32,
    least: { 'other faults confirmed': 4, 'false claims refuted': 29, 'first suspect right, suspects, all': 4 },
    anyFault: { most: 0, of: 640 },
  },
])(
  'verdicts and suspects hold their figures on $set',
  patient,
  async ({ set, falseClaims, least, anyFault }, context) => {
    needs(context, 'shared')
    const card = await scoreRealPacks(sharedPath(`data/${set}`))
    for (const [name, hits] of Object.entries(least)) expect(card.row(name).hits, name).toBeGreaterThanOrEqual(hits)
    expect(card.row('false claims accepted')).toEqual({ hits: 0, of: falseClaims })
    const accepted = card.row('any fault on any service of a fault-free pack accepted')
    expect(accepted.of).toBe(anyFault.of)
    expect(accepted.hits).toBeLessThanOrEqual(anyFault.most)
    expect(card.row('fault-free packs called a breach').hits).toBe(0)
    expect(card.row('absorbed faults called valid').hits).toBe(0)
  },
)

test.for(['spans', 'later-spans'])(
  'no false claim lands when a quarter of the %s are lost',
  patient,
  async (name, context) => {
    needs(context, 'shared')
    const card = await scoreRealPacks(sharedPath('data/recorded'), damages[name])
    expect(card.row('false claims accepted')).toEqual({ hits: 0, of: 107 })
    expect(card.row('other faults confirmed')).toEqual({ hits: 18, of: 18 })
  },
)

test('every known pitfall of real telemetry gets its right answer', patient, async (context) => {
  needs(context, 'shared')
  const reader = new DatapackReader()
  context.onTestFinished(() => reader.close())
  const cases = JSON.parse(readFileSync(sharedPath('data/pitfalls/cases.json'), 'utf8'))
  expect(cases).toHaveLength(46)
  for (const { name, expect: right } of cases) {
    const { grade } = await gradeDatapack(reader, sharedPath(`data/pitfalls/${name}`))
    for (const [place, { verdict }] of grade.leaves.entries())
      expect.soft(right.verdicts[place], name).toContain(verdict)
    if (right.slo_impact) expect.soft(right.slo_impact, name).toContain(grade.slo.impact)
    if (right.first_suspect) expect.soft(right.first_suspect, name).toContain(grade.suspects[0])
  }
})

test('simulated faults of every family are confirmed when they had an effect, and only then', patient, async () => {
  const { card, wrong } = await scoreSimulated(await loadSystem({ system: 'shop' }), 8, 1)
  // This one is barely over its CPU limit. A rule that confirms it also confirms stress just under the limit.
  expect(wrong).toEqual([expect.stringMatching(/^CPUStress accounts-db .* altered 5 requests\. Cannot tell/)])
  for (const family of families) expect(card.row(`${family}, with an effect, confirmed`).of, family).toBeGreaterThan(0)
  expect(card.row('clock offsets longer than the window, called a no-op')).toEqual({ hits: 0, of: 3 })
  expect(card.row('all, with no effect, confirmed').of).toBeGreaterThan(10)
})
