import { loadSystem } from '@stumper/sandbox/simulator'
import { families } from '@stumper/shared'
import { expect, test } from 'vitest'
import { scoreRealPacks } from '../bench/accuracy/real-packs.ts'
import { scoreSimulated } from '../bench/accuracy/simulated.ts'
import { needs, sharedPath } from './support/requirements.ts'

const patient = { timeout: 600_000 }

test('verdicts and suspects hold their figures on real traces', patient, async (context) => {
  needs(context, 'shared')
  const card = await scoreRealPacks(sharedPath('data/datapacks'))
  const reached = {
    'delay and CPU faults confirmed': 28,
    'return and exception faults confirmed': 6,
    'false claims refuted': 247,
    'first suspect right, combined, delay and CPU': 28,
    'first suspect right, combined, all': 35,
    'first suspect right, deviation, all': 36,
    'first suspect right, attribution, all': 35,
    'first suspect right, walk, all': 34,
  }
  for (const [name, hits] of Object.entries(reached)) expect(card.row(name).hits, name).toBeGreaterThanOrEqual(hits)
  expect(card.row('false claims accepted')).toEqual({ hits: 0, of: 252 })
  const anyFault = card.row('any fault on any service of a fault-free pack accepted')
  expect(anyFault.of).toBe(3968)
  expect(anyFault.hits).toBeLessThanOrEqual(4)
  expect(card.row('fault-free packs called a breach')).toEqual({ hits: 0, of: 7 })
})

test('simulated faults of every family are confirmed when they had an effect, and only then', patient, async () => {
  const { card, wrong } = await scoreSimulated(await loadSystem({ system: 'shop' }), 8, 1)
  // This one is barely over its CPU limit. A rule that confirms it also confirms stress just under the limit.
  expect(wrong).toEqual([expect.stringMatching(/^CPUStress accounts-db .* altered 5 requests\. Cannot tell/)])
  for (const family of families) expect(card.row(`${family}, with an effect, confirmed`).of, family).toBeGreaterThan(0)
  expect(card.row('clock offsets longer than the window, called a no-op')).toEqual({ hits: 0, of: 3 })
  expect(card.row('all, with no effect, confirmed').of).toBeGreaterThan(10)
})
