import {
  baseLimits,
  capWindow,
  chaosTypes,
  type Family,
  families,
  familyOf,
  type Leaf,
  maxEventBytes,
  type Proposal,
  pointKey,
} from '@stumper/shared'
import fc from 'fast-check'
import { beforeAll, describe, expect, test } from 'vitest'
import { realSystem } from '../../../../bench/strategies/laboratory.ts'
import { needs } from '../../../../test/support/requirements.ts'
import { factsOf, gradeFor, leavesOf, outage, PaperCampaign, play } from '../../../../test/support/shop-facts.ts'
import { catalogOf, checkLeaves, planRound, type SystemFacts } from '../index.ts'

let shop: SystemFacts
beforeAll(async () => {
  shop = await factsOf()
})

function narrowed(facts: SystemFacts, wanted: (point: Leaf) => boolean): SystemFacts {
  const entries = [...facts.catalog.apps.values()].flatMap((types) => [...types.values()].flat())
  return { ...facts, catalog: catalogOf(entries.filter(({ point }) => wanted(point as Leaf))) }
}

const few = ['cart', 'pricing', 'tax', 'tax-rules', 'checkout', 'orders']

describe('the caps', () => {
  test('no window of 50 leaves is over a limit, whatever happens around the planner', () => {
    const step = fc.record({
      graded: fc.integer({ min: 0, max: 12 }),
      lost: fc.boolean(),
      clockStepMs: fc.constantFrom(0, 0, 3_600_000, -3_600_000),
      next: fc.constantFrom('nothing', 'nothing', 'restart', 'new campaign'),
    })
    const scenario = fc.record({
      seed: fc.nat(),
      k_outer: fc.integer({ min: 6, max: 20 }),
      batches: fc.boolean(),
      strategy: fc.constantFrom('learned', 'learned', 'random', 'genetic'),
      missing: fc.subarray([...families], { maxLength: 3 }),
      coldRounds: fc.integer({ min: 0, max: 2 }),
      inheritedOutages: fc.integer({ min: 0, max: 30 }),
      steps: fc.array(step, { minLength: 9, maxLength: 9 }),
    })
    fc.assert(
      fc.property(scenario, ({ missing, coldRounds, inheritedOutages, steps, ...config }) => {
        const facts = narrowed(shop, (point) => few.includes(point.app) && !missing.includes(familyOf(point)))
        const paper = new PaperCampaign('shop', config)
        paper.inherited = Array.from({ length: inheritedOutages }, (_, at_ms) => ({
          trace_id: `t${at_ms}`,
          at_ms,
          leaves: [outage('cart')],
        }))
        const sequence: Family[] = paper.inherited.map(() => 'pod')
        let [open, lost]: Proposal[][] = [[], []]
        for (const [index, { graded, next, lost: loses, clockStepMs }] of steps.entries()) {
          paper.clockStepMs = clockStepMs
          const { round, pause } = paper.plan(index < coldRounds ? { ...facts, traffic: undefined } : facts, { lost })
          if (!round) return expect(['caps', 'exhausted']).toContain(pause.kind)
          if (missing.length === 0 && coldRounds === 0) expect(round.family_limits).toEqual(baseLimits())
          for (const family of leavesOf(round.puzzles).map(familyOf)) {
            sequence.push(family)
            expect(sequence.slice(-capWindow).filter((other) => other === family).length).toBeLessThanOrEqual(
              round.family_limits[family],
            )
            expect(missing).not.toContain(family)
          }
          open.push(...round.puzzles)
          const ended = open.splice(0, graded)
          for (const { id, leaves } of ended) paper.grade(id, gradeFor(leaves, loses ? 'environment-failure' : 'valid'))
          lost = loses ? ended : []
          if (next === 'restart') paper.history = JSON.parse(JSON.stringify(paper.history))
          if (next !== 'new campaign') continue
          paper.append({ type: 'campaign.stopped', data: { campaign: paper.campaign.id, reason: '' } })
          paper.start(`c${index + 2}`, config)
          ;[open, lost] = [[], []]
        }
        expect(sequence.length - inheritedOutages).toBeGreaterThanOrEqual(capWindow)
      }),
      { numRuns: 30 },
    )
  })

  test('a system without JVM and HTTP points shares their room and never stalls, or pauses when strict', () => {
    const facts = narrowed(shop, (point) => !['jvm', 'http'].includes(familyOf(point)))
    const paper = new PaperCampaign('shop', { k_outer: 20, batches: false })
    const { round } = paper.plan(facts)
    expect(round?.family_limits).toEqual({ network: 24, jvm: 0, pod: 10, http: 0, dns: 10, stress: 10 })
    expect(round?.diversity_note).toContain('No jvm or http fault passes the rules')
    expect(play(paper, facts, 4)).toHaveLength(80)
    const { pause } = new PaperCampaign('shop', { caps: 'strict' }).plan(facts)
    expect(pause).toMatchObject({ kind: 'caps', reason: expect.stringMatching(/only 32 of 50.*--caps share/) })
    const allLow = { caps: 'strict', cap: Object.fromEntries(families.map((family) => [family, 4])) }
    expect(new PaperCampaign('shop', allLow).plan(shop).pause?.reason).toMatch(/a higher --cap\.$/)
  })

  test('a family that is capped at nothing leaves its room to the others', () => {
    const puzzles = play(new PaperCampaign('shop', { k_outer: 20, batches: false, cap: { pod: 0 } }), shop, 3)
    expect(puzzles).toHaveLength(60)
    expect(leavesOf(puzzles).map(familyOf)).not.toContain('pod')
  })

  test("an imported trace counts once, also when aegis's recent list has it", () => {
    const paper = new PaperCampaign('shop', {})
    const puzzles = ['a', 'b', 'a'].map((trace_id) => ({
      trace_id,
      leaves: [outage('cart')],
      outcome: null,
      hard: null,
    }))
    for (const file of ['round-1-1.json', 'round-2-2.json'])
      paper.append({ type: 'round.imported', data: { file, sha256: file, round: 1, ts: null, puzzles } })
    paper.inherited = ['b', 'c'].map((trace_id) => ({ trace_id, at_ms: 5, leaves: [outage('cart')] }))
    expect(paper.plan(shop).round?.diversity_note).toContain('The last 3 leaves: network 0, jvm 0, pod 3')
  })

  test('hs, which lacks whole families, fills its rounds', async (context) => {
    needs(context, 'shared')
    expect(play(new PaperCampaign('hs', { k_outer: 10 }), await factsOf(realSystem('hs')), 8)).toHaveLength(80)
  })
})

describe('a round', () => {
  test('follows from the seed and the history alone', () => {
    const run = (seed: number) =>
      play(new PaperCampaign('shop', { seed }), shop, 3, ({ leaves }) => gradeFor(leaves, 'valid'))
    expect(run(1)).toEqual(run(1))
    expect(run(1)).not.toEqual(run(2))
  })

  test('on a cold pool starts small, with single faults that need no observed pair', () => {
    const { round } = new PaperCampaign('shop', { k_outer: 12, caps: 'strict' }).plan({ ...shop, traffic: undefined })
    expect(round).toMatchObject({ in_flight_limit: 5, family_limits: baseLimits(), source: 'none' })
    expect(leavesOf(round.puzzles)).toHaveLength(12)
    expect(
      leavesOf(round.puzzles).filter(({ chaos_type }) => ['net', 'db'].includes(chaosTypes[chaos_type].shape)),
    ).toEqual([])
  })

  test('varies, keeps the mix of batches, passes every trap and gives its evidence', () => {
    const paper = new PaperCampaign('shop', { k_outer: 10 })
    const puzzles = play(paper, shop, 10)
    const withLeaves = (count: number) => puzzles.filter(({ leaves }) => leaves.length === count).length
    expect(withLeaves(1)).toSatisfy((count: number) => Math.abs(count - 6) <= 3)
    expect(withLeaves(4) + withLeaves(5)).toSatisfy((count: number) => Math.abs(count - 90) <= 5)
    for (const [index, puzzle] of puzzles.entries()) {
      const { leaves, interaction, hypothesis, data_evidence, prediction, axes, round, fingerprint } = puzzle
      expect(checkLeaves(leaves, shop)).toEqual([])
      expect(interaction !== undefined).toBe(leaves.length > 1)
      for (const { app } of leaves) expect(hypothesis + data_evidence).toContain(`${app}: the target has`)
      expect(hypothesis).toMatch(/should surface as .* requests, because /)
      expect(hypothesis).not.toMatch(/failed or .*failed/)
      expect(prediction.hard <= prediction.valid && prediction.valid <= prediction.landed).toBe(true)
      expect(Math.min(...Object.values(axes))).toBeGreaterThan(0)
      expect(puzzles.slice(Math.max(0, index - 50), index).map((other) => other.fingerprint)).not.toContain(fingerprint)
      const points = leavesOf(puzzles.filter((other) => other.round === round)).map(pointKey)
      expect(new Set(points).size).toBe(points.length)
    }
    for (const family of families)
      expect(
        new Set(
          leavesOf(puzzles)
            .filter((leaf) => familyOf(leaf) === family)
            .map(({ app }) => app),
        ).size,
      ).toBeGreaterThan(4)
  })

  test('repeats a fingerprint, and says so, before it gives a family up', () => {
    const facts = narrowed(
      shop,
      (point) => familyOf(point) !== 'dns' || (point.app === 'tax' && point.chaos_type === 'DNSError'),
    )
    const paper = new PaperCampaign('shop', {
      k_outer: 2,
      batches: false,
      cap: { pod: 12, dns: 40, network: 20, jvm: 10, http: 10 },
    })
    const notes = Array.from({ length: 20 }, () => paper.plan(facts).round?.diversity_note)
    expect(notes.join()).toMatch(/r\d+p\d repeat a recent fingerprint/)
  })

  test('takes a lost puzzle back also when an engine has made all the picks', () => {
    const paper = new PaperCampaign('shop', { k_outer: 1 })
    const lost = play(paper, shop, 1)
    const { round } = paper.plan(shop, { lost, advice: { picks: [{ leaves: [outage('cart')], problems: [] }] } })
    expect(round?.puzzles).toMatchObject([{ origin: 'engine' }, { retry_of: 'r1p1', leaves: lost[0].leaves }])
  })

  test('pauses when nothing new is left, and goes on after a resume', () => {
    const facts = narrowed(shop, (point) => point.chaos_type === 'HTTPRequestAbort' && few.includes(point.app))
    const paper = new PaperCampaign('shop', { batches: false })
    const plans = Array.from({ length: 8 }, () => paper.plan(facts))
    expect(plans.at(-1)?.pause).toMatchObject({
      kind: 'exhausted',
      tried: expect.arrayContaining([expect.stringMatching(/^http: \d+ puzzles/)]),
    })
    paper.append({ type: 'campaign.resumed', data: { campaign: 'c1', reason: '' } })
    expect(paper.plan(facts).round).toBeDefined()
  })

  test('fits in one event at K_outer 20, with long names and guards', () => {
    const entries = [...shop.catalog.apps.values()].flatMap((types) => [...types.values()].flat())
    const long = entries.map((entry) => ({
      ...entry,
      point: { ...entry.point, target: { ...entry.point.target, container: '长'.repeat(100) } },
    }))
    const paper = new PaperCampaign('shop', { k_outer: 20 })
    paper.campaign.config.probes = [{ name: 'g'.repeat(30_000) }] as never
    const { round } = planRound(paper.situation({ ...shop, catalog: catalogOf(long) }))
    expect(round?.puzzles).toHaveLength(20)
    expect(Buffer.byteLength(JSON.stringify(round))).toBeLessThan(maxEventBytes)
  })

  test('sizes a delay from the headroom and the calls a request makes, and CPU stress from the limit', () => {
    const only = (type: string, app: string) =>
      narrowed(shop, (point) => point.chaos_type === type && point.app === app)
    const first = (facts: SystemFacts) =>
      new PaperCampaign('shop', { k_outer: 1, batches: false }).plan(facts).round.puzzles[0]
    const delays = play(
      new PaperCampaign('shop', { k_outer: 1, batches: false }),
      only('HTTPRequestDelay', 'pricing'),
      3,
    )
    const breaking = Number(/([\d.]+) ms a call would use that up/.exec(delays[0].data_evidence)?.[1])
    const [light, heavy, pastTimeouts] = leavesOf(delays)
      .map(({ params }) => params.delay_duration)
      .sort((a, b) => a - b)
    expect([light / breaking / 1.7, heavy / breaking / 6, pastTimeouts]).toEqual([
      expect.closeTo(1, 0.7),
      expect.closeTo(1, 0.7),
      3800,
    ])
    const workers = (cores: number) =>
      first({ ...only('CPUStress', 'cart'), cpuLimits: new Map([['cart', cores]]) }).leaves[0].params.cpu_worker
    expect(workers(0.2)).toBe(1)
    expect(workers(5)).toBe(8)
  })
})
