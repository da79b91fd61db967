import type { Leaf, Proposal } from '@stumper/shared'
import { beforeAll, describe, expect, test } from 'vitest'
import { factsOf, gradeFor, leavesOf, outage, PaperCampaign, play } from '../../../../test/support/shop-facts.ts'
import { RoundBuilder, type SystemFacts, steeringOf } from '../index.ts'

let shop: SystemFacts
beforeAll(async () => {
  shop = await factsOf()
})

describe('learning', () => {
  const config = { k_outer: 10, batches: false }
  const aborts = (puzzles: Proposal[]) =>
    leavesOf(puzzles).filter(({ chaos_type }) => /^HTTP.*Abort/.test(chaos_type)).length
  const delays = (puzzles: Proposal[]) =>
    leavesOf(puzzles).filter(({ chaos_type }) => /^HTTP.*Delay/.test(chaos_type)).length
  const isHttpDelay = ({ leaves }: Proposal) => /^HTTP.*Delay/.test(leaves[0].chaos_type)

  test('results lead it to the HTTP delays that were hard, and away from the aborts', () => {
    const run = (grade: (puzzle: Proposal) => ReturnType<typeof gradeFor>) =>
      play(new PaperCampaign('shop', config), shop, 16, grade).slice(-50)
    const taught = run((puzzle) => gradeFor(puzzle.leaves, 'valid', { hard: isHttpDelay(puzzle) }))
    const untaught = play(new PaperCampaign('shop', config), shop, 5)
    expect(delays(taught)).toBeGreaterThan(aborts(taught) + 3)
    expect(aborts(untaught)).toBeGreaterThan(0)
    expect(delays(taught)).toBeGreaterThan(delays(untaught))
  })

  const predicted = (paper: PaperCampaign, leaf: Leaf) => {
    const builder = new RoundBuilder({
      ...paper.situation(shop),
      repeatAfter: 0,
      campaign: { ...paper.campaign, config: { ...paper.campaign.config, cap: { pod: 100 } } },
    })
    expect(builder.admit({ leaves: [leaf] }, 'request')).toEqual([])
    return builder.proposals[0].prediction
  }
  const posed = (paper: PaperCampaign, ...apps: string[]) => {
    const round = paper.state.last_round + 1
    const puzzles = apps.map((app, index) => ({
      id: `r${round}p${index + 1}`,
      round,
      leaves: [outage(app)],
      hypothesis: '',
    }))
    paper.append({ type: 'round.planned', data: { campaign: paper.campaign.id, round, puzzles } })
    return puzzles
  }
  const after = (outcome: string, changes: object = {}) => {
    const paper = new PaperCampaign('shop', config)
    for (const { id, leaves } of posed(paper, 'cart', 'tax', 'orders'))
      paper.grade(id, gradeFor(leaves, outcome, changes))
    return paper
  }
  const blank = () => predicted(new PaperCampaign('shop', config), outage('pricing'))

  test('similar points share what is learned, across campaigns', () => {
    const paper = after('valid', { hard: true })
    paper.append({ type: 'campaign.finished', data: { campaign: 'c1' } })
    paper.start('c2', config)
    expect(predicted(paper, outage('pricing')).hard).toBeGreaterThan(2 * blank().hard)
    expect(predicted(after('injection-noop'), outage('pricing')).landed).toBeLessThan(blank().landed - 0.1)
    expect(predicted(after('absorbed'), outage('pricing')).valid).toBeLessThan(blank().valid - 0.1)
  })

  test.each(['environment-failure', 'inconclusive', 'cancelled'])('%s teaches nothing', (outcome) => {
    expect(predicted(after(outcome), outage('pricing'))).toEqual(blank())
  })

  test('a revision replaces the grade, and an exclusion takes it out until it is reversed', () => {
    const paper = after('valid', { hard: true })
    const taught = predicted(paper, outage('pricing'))
    const ids = ['r1p1', 'r1p2', 'r1p3']
    for (const id of ids) paper.appendTo(id, { type: 'puzzle.excluded', data: { excluded: true, reason: '' } })
    expect(predicted(paper, outage('pricing'))).toEqual(blank())
    for (const id of ids) paper.appendTo(id, { type: 'puzzle.excluded', data: { excluded: false, reason: '' } })
    expect(predicted(paper, outage('pricing'))).toEqual(taught)
    for (const id of ids) paper.grade(id, gradeFor([outage('cart')], 'absorbed'), 2)
    expect(predicted(paper, outage('pricing'))).toEqual(predicted(after('absorbed'), outage('pricing')))
  })

  test("the reward is the real opponent's, else the calibrated chance, else the panel's", () => {
    const hard = (changes: object) => predicted(after('valid', changes), outage('pricing')).hard
    const calibrated = { difficulty: 'high', chance_hard: 0.9 }
    expect(hard({ hard: false, calibrated })).toBeGreaterThan(2 * hard({ hard: false }))
    const byAgent = (stumped: boolean) => hard({ hard: stumped, calibrated, hard_by: 'agent', panel_hard: !stumped })
    expect(byAgent(false)).toBeLessThan(byAgent(true) / 4)
  })

  test('an imported round is a weaker prior than a graded one', () => {
    const paper = new PaperCampaign('shop', config)
    const puzzles = ['cart', 'tax', 'orders'].map((app) => ({
      trace_id: app,
      leaves: [outage(app)],
      outcome: 'valid' as const,
      hard: true,
    }))
    paper.append({ type: 'round.imported', data: { file: 'round-1-1.json', sha256: '', round: 1, ts: null, puzzles } })
    const { hard } = predicted(paper, outage('pricing'))
    expect(hard).toBeGreaterThan(blank().hard)
    expect(hard).toBeLessThan(predicted(after('valid', { hard: true }), outage('pricing')).hard)
  })

  test('the history stops growing, still holds what retired puzzles taught, and forgets it when one is taken back', () => {
    const paper = after('valid', { hard: true })
    const sizes = [1500, 1500].map((count) => {
      for (let round = 0; round < count / 20; round++)
        for (const { id, leaves } of posed(paper, ...Array(20).fill('search')))
          paper.grade(id, gradeFor(leaves, 'inconclusive'))
      return JSON.stringify(paper.history).length
    })
    expect(sizes[1] / sizes[0]).toBeLessThan(1.02)
    expect(predicted(paper, outage('pricing'))).toEqual(predicted(after('valid', { hard: true }), outage('pricing')))
    paper.appendTo('r1p1', { type: 'puzzle.excluded', data: { excluded: true, reason: '' } })
    expect(predicted(paper, outage('pricing'))).toEqual(blank())
  })

  test('against an opponent, picks go finer and batch more after easy puzzles, and hold in the sweet spot', () => {
    const run = (hard: boolean) => {
      const paper = new PaperCampaign('shop', { k_outer: 20 })
      const puzzles = play(paper, shop, 4, ({ leaves }) => gradeFor(leaves, 'valid', { hard, hard_by: 'agent' })).slice(
        20,
      )
      return {
        batches: puzzles.filter(({ leaves }) => leaves.length > 1).length,
        note: paper.plan(shop).round?.diversity_note,
      }
    }
    const [easy, hard] = [run(false), run(true)]
    expect(easy.note).toContain('go finer')
    expect(hard.note).toContain('sweet spot')
    expect(easy.batches).toBeGreaterThan(hard.batches + 3)
  })

  test('avoid: and prefer: lines steer', () => {
    const steering = steeringOf(
      '- avoid: service=c* type=HTTP*\n- prefer: service=ads\n- avoid: colour=red\n- avoid: service=crat',
    )
    const paper = new PaperCampaign('shop', config)
    const onAds = (leaves: Leaf[]) => leaves.filter(({ app }) => app === 'ads').length
    const leaves = leavesOf(play(paper, { ...shop, steering }, 5))
    expect(leaves.filter(({ app, chaos_type }) => app.startsWith('c') && chaos_type.startsWith('HTTP'))).toEqual([])
    expect(onAds(leaves)).toBeGreaterThan(onAds(leavesOf(play(new PaperCampaign('shop', config), shop, 5))) + 5)
    expect(paper.plan({ ...shop, steering }).round?.diversity_note).toMatch(
      /Cannot read "avoid: colour=red".*\. "avoid: service=crat" in memory.md matches no point of the catalog\.$/,
    )
  })
})
