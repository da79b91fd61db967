import { expect, test } from 'vitest'
import { gradeFor, outage, PaperCampaign } from '../../../../test/support/shop-facts.ts'
import { evolveHistory } from './history.ts'
import { lostPuzzles, nextStep } from './next-step.ts'
import { batchesRefused } from './pauses.ts'
import { inFlightLimit } from './search-mode.ts'

const pacing = { mostFailures: 4, trialEveryMs: 60_000 }

function given(config: object = {}) {
  const paper = new PaperCampaign('shop', config)
  let posed = 0
  const pose = (
    more: object = {},
    type: 'round.planned' | 'round.extended' = 'round.planned',
    ofRound: object = {},
  ) => {
    const puzzle = { id: `p${++posed}`, round: posed, leaves: [outage('cart')], hypothesis: '', ...more }
    paper.append({ type, data: { campaign: 'c1', round: posed, puzzles: [puzzle], ...ofRound } })
    return puzzle.id
  }
  const end = (id: string, outcome: string, { cause = undefined as string | undefined, changes = {} } = {}) => {
    paper.appendTo(id, { type: 'puzzle.finished', data: { failure: cause ? { cause, detail: '' } : null } })
    paper.grade(id, gradeFor([outage('cart')], outcome, changes))
  }
  const lose = (id: string, cause = 'injection-failed') => end(id, 'environment-failure', { cause })
  const step = (laterMs = 0) =>
    nextStep(paper.state, paper.campaign, paper.history, { ...pacing, ageMs: (atMs) => paper.nowMs + laterMs - atMs })
  const times = (count: number, work: (index: number) => unknown) =>
    Array.from({ length: count }, (_, index) => work(index))
  const obey = () => paper.append({ type: 'campaign.paused', data: { campaign: 'c1', ...step().pause } })
  const resume = () => paper.append({ type: 'campaign.resumed', data: { campaign: 'c1', reason: '' } })
  return { paper, pose, end, lose, step, times, obey, resume }
}

test('the next round waits for submits and for the sleep, never for results', () => {
  const { paper, pose, step } = given({ sleep_s: 100 })
  const id = pose()
  expect(step(200_000)).toEqual({ do: 'wait' })
  paper.appendTo(id, { type: 'puzzle.submitted', data: { trace_id: 't', namespace: null } })
  expect(step()).toEqual({ do: 'wait', forMs: 99_000 })
  expect(step(99_000)).toEqual({ do: 'plan' })
})

test('a lost puzzle is posed again twice, also after the last round, and then the campaign finishes', () => {
  const { paper, pose, lose, step } = given({ rounds: 1 })
  let id = pose()
  for (const retry_count of [1, 2]) {
    lose(id)
    expect(step()).toEqual({ do: 'extend', last: true })
    expect(lostPuzzles(paper.history, paper.campaign)).toMatchObject([{ id }])
    id = pose({ origin: 'retry', retry_of: id, retry_count }, 'round.extended')
    expect(step()).toEqual({ do: 'wait' })
  }
  lose(id)
  expect(step()).toEqual({ do: 'finish' })
})

test('platform damage pauses, tries one puzzle now and then, and resumes when one completes', () => {
  const { pose, end, lose, step, times, obey, resume } = given()
  times(3, () => lose(pose()))
  end(pose(), 'valid')
  times(3, () => lose(pose()))
  expect(step()).toEqual({ do: 'plan' })
  lose(pose())
  expect(step()).toMatchObject({
    do: 'pause',
    pause: { kind: 'platform-damage', reason: expect.stringContaining('injection-failed') },
  })
  obey()
  expect([step().do, step(60_000).do]).toEqual(['wait', 'trial'])
  const first = pose({ origin: 'trial' }, 'round.extended')
  expect(step(600_000).do).toBe('wait')
  lose(first)
  expect([step().do, step(60_000).do]).toEqual(['wait', 'trial'])
  end(pose({ origin: 'trial' }, 'round.extended'), 'absorbed')
  expect(step().do).toBe('resume')
  resume()
  expect(step().do).toBe('plan')
})

test('frequent no-ops pause only past a minimum, until a command, and the count then starts anew', () => {
  const { pose, end, step, times, obey, resume } = given()
  times(18, () => end(pose(), 'injection-noop'))
  expect(step().do).toBe('plan')
  end(pose(), 'injection-noop')
  expect(step().pause).toMatchObject({
    kind: 'no-ops',
    tried: expect.arrayContaining(['pod: 19 puzzles on 1 services (19 injection-noop)']),
  })
  obey()
  expect(step(1e9)).toEqual({ do: 'wait' })
  resume()
  expect(step().do).toBe('plan')
})

test.each([
  [10, 'noise-floor'],
  [3, undefined],
])('a detector that fires on one landed fault in %i: %s', (every, kind) => {
  const { pose, end, step, times } = given()
  const verdict = (index: number) => ({
    detector_verdict: index % every ? 'silent' : 'fired',
    slo_impact: 'violated',
    notes: null,
  })
  times(60, (index) => {
    expect(step().do).toBe('plan')
    end(pose(), 'valid', { changes: { retro_grade: verdict(index) } })
  })
  expect(step().pause?.kind).toBe(kind)
})

test('batches turn themselves off after three refusals in a row, which are no platform damage', () => {
  const { paper, pose, end, lose, step, times } = given()
  const batch = () => pose({ leaves: [outage('cart'), outage('tax')] })
  times(2, () => lose(batch(), 'batch-refused'))
  end(batch(), 'valid')
  times(2, () => lose(batch(), 'batch-refused'))
  expect(batchesRefused(paper.history, paper.campaign)).toBeUndefined()
  times(2, () => lose(batch(), 'batch-refused'))
  expect(batchesRefused(paper.history, paper.campaign)?.key).toBe('batches-refused')
  expect(lostPuzzles(paper.history, paper.campaign)).toEqual([])
  expect(step().do).toBe('plan')

  const inNext = (changes) => {
    const config = { ...paper.campaign.config, ...changes }
    evolveHistory(paper.history, { type: 'campaign.started', data: { config } })
    return batchesRefused(paper.history, { ...paper.campaign, id: 'next', config }) !== undefined
  }
  expect([{}, { backend: 'chaos-mesh' }, {}, { retry_batches: true }].map(inNext)).toEqual([true, false, true, false])
})

test('the puzzles in flight ramp up from a cold pool, and back when builds fail', () => {
  const { paper, pose, end, lose } = given({ k_outer: 16 })
  const limits = ['valid', 'valid', 'valid', 'lost', 'lost', 'lost', 'lost', 'lost', 'valid', 'valid'].map((fate) => {
    const in_flight_limit = inFlightLimit(paper.campaign, paper.history, true)
    const id = pose({}, 'round.planned', { in_flight_limit })
    if (fate === 'lost') lose(id, 'build-failed')
    else end(id, fate)
    return in_flight_limit ?? 16
  })
  expect(limits).toEqual([5, 10, 16, 16, 16, 16, 16, 8, 4, 8])
})
