import { shortcutNames, solves } from '@stumper/analysis'
import { baseLimits, culpritsOf, families, familyOf } from '@stumper/shared'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { judgeIn, playArm } from '../../../../bench/strategies/arm.ts'
import { Laboratory } from '../../../../bench/strategies/laboratory.ts'
import { factsOf, gradeFor, PaperCampaign, play } from '../../../../test/support/shop-facts.ts'
import { RoundConstraints } from '../campaign/round-constraints.ts'

test('composed batches defeat the panel on shop, and the careful reasoning solves them', async () => {
  const laboratory = await Laboratory.open({ system: 'shop' })
  onTestFinished(() => laboratory.close())
  const normals = await laboratory.normalWindows(1, 2)
  const judge = judgeIn(laboratory, 1, normals)
  const played = await playArm(laboratory, { arm: 'learned', seed: 1, puzzles: 80, normals, judge })
  const hard = played.filter((puzzle) => puzzle.hard)
  expect(hard.length).toBeGreaterThanOrEqual(6)
  expect(hard.filter(({ grade }) => !solves(grade.suspects, grade))).toEqual([])
  expect(new Set(hard.map(({ grade }) => grade.shape)).size).toBeGreaterThan(1)
})

test('one shortcut that keeps finding every cause lowers what is expected of the next batches', async () => {
  const shop = await factsOf()
  const expected = (finders) => {
    const paper = new PaperCampaign('shop', { k_outer: 10 })
    play(paper, shop, 3, ({ leaves }) => {
      const roles = leaves.map((_, place) => (place === 2 ? 'distractor' : 'cause'))
      const culprits = leaves.toSpliced(2, 1).map(culpritsOf)
      const panel = Object.fromEntries(finders.map((name) => [name, culprits.map(([service]) => service)]))
      return gradeFor(leaves, 'valid', { meaning: 2, roles, culprits, panel })
    })
    const batches = paper.plan(shop).round.puzzles.filter(({ leaves }) => leaves.length > 1)
    return batches.reduce((sum, { prediction }) => sum + prediction.hard, 0)
  }
  expect(expected(shortcutNames.slice(-1))).toBeLessThan(expected([]) / 2)
})

test('leaves are put in an order that the caps allow, whenever there is one', () => {
  const types = ['NetworkDelay', 'JVMLatency', 'PodKill', 'HTTPRequestAbort', 'DNSError', 'CPUStress']
  const leaves = types.map((chaos_type) => ({ chaos_type, app: 'a', target: {}, params: {} }))
  const room = leaves.flatMap((leaf) => Array(baseLimits()[familyOf(leaf)]).fill(leaf))
  const batch = fc.array(fc.record({ family: fc.constantFrom(...families) }), { minLength: 3, maxLength: 3 })
  fc.assert(
    fc.property(fc.shuffledSubarray(room, { minLength: 50, maxLength: 50 }), batch, (sequence, items) => {
      const constraints = new RoundConstraints(baseLimits(), sequence, [])
      const fits = (order) => constraints.hasRoom(order.map(({ family }) => family))
      const orders = ['012', '021', '102', '120', '201', '210'].map((order) => [...order].map((place) => items[place]))
      expect(constraints.fitting(items)).toEqual(orders.find(fits))
    }),
  )
})
