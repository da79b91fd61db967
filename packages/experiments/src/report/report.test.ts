import { chanceOfDrop, rateWithInterval } from '@stumper/analysis'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compareReports } from './compare.ts'
import { judgeRun, summarise } from './judge.ts'
import { junitOf } from './junit.ts'
import { exitCodeOf } from './report.ts'

const rate = (passed, of) => rateWithInterval(Array.from({ length: of }, (_, index) => index < passed))
const result = (phase, status, name = 'p') => ({ name, phase, status, detail: '' })

test("Wilson's interval and Fisher's test give the textbook figures", () => {
  expect(rate(15, 20)).toMatchObject({ low: expect.closeTo(0.5313, 4), high: expect.closeTo(0.8881, 4) })
  expect(rate(0, 10)).toMatchObject({ low: 0, high: expect.closeTo(0.2775, 4) })
  expect(chanceOfDrop(rate(3, 4), rate(1, 4))).toBeCloseTo(17 / 70, 6)
  fc.assert(
    fc.property(fc.array(fc.boolean(), { minLength: 1 }), (outcomes) => {
      const { low, rate, high } = rateWithInterval(outcomes)
      return low >= 0 && low <= rate && rate <= high && high <= 1 && low < high
    }),
  )
})

test.each([
  [[result('baseline', 'passed'), result('fault', 'passed')], {}, 'passed'],
  [[result('baseline', 'passed'), result('fault', 'failed')], {}, 'failed'],
  [[result('baseline', 'failed'), result('fault', 'failed')], {}, 'inconclusive'],
  [[result('fault', 'failed')], { void: 'never landed' }, 'inconclusive'],
  [[result('fault', 'error')], {}, 'inconclusive'],
  [[result('fault', 'unfinished')], {}, 'inconclusive'],
  [[result('baseline', 'unfinished'), result('fault', 'error'), result('fault', 'failed')], {}, 'failed'],
  [[result('baseline', 'passed')], {}, 'inconclusive'],
  [[result('fault', 'passed')], { doubt: 'one leaf did nothing' }, 'inconclusive'],
  [[result('fault', 'failed')], { doubt: 'one leaf did nothing' }, 'failed'],
])('%j with %j is %s', (results, caveats, status) => {
  expect(judgeRun(results, caveats).status).toBe(status)
})

function resultOf(statuses, minPassRate = 1) {
  const runs = statuses.map((status) => ({ status, reason: '<&"\u0000>', probes: [result('fault', status)] }))
  const summary = summarise(runs, { probes: [{ name: 'p' }], minPassRate })
  return {
    experiment: 'e',
    opponent: null,
    file: 'e.yaml',
    hypothesis: '',
    notes: [],
    duration_ms: 0,
    runs,
    ...summary,
  }
}

test('inconclusive runs count neither way, and a weakness decides the exit code', () => {
  const held = resultOf(['passed', 'inconclusive'])
  const weak = resultOf(['passed', 'failed', 'inconclusive'])
  const unknown = resultOf(['inconclusive'])
  expect(weak).toMatchObject({ verdict: 'weakness', under_fault: { passed: 1, of: 2 }, inconclusive: 1 })
  expect(resultOf(['passed', 'failed'], 0.5).verdict).toBe('held')
  expect([[held], [held, unknown], [unknown, weak]].map(exitCodeOf)).toEqual([0, 2, 1])
  const xml = junitOf({ results: [held, weak, unknown], created_at: '' })
  expect(xml).toContain('tests="3" failures="1" errors="1"')
  expect(xml).toContain('<failure type="weakness" message="&#60;&#38;&#34; &#62;"/>')
})

test('a drop is flagged though it stays above zero', () => {
  const report = (passed, failed) => ({
    results: [resultOf([...Array(passed).fill('passed'), ...Array(failed).fill('failed')])],
  })
  const change = (old, now, tolerance = 0) => compareReports(old, now, tolerance).map((row) => row.change)
  expect(change(report(20, 0), report(19, 1))).toEqual(['dropped'])
  expect(change(report(20, 0), report(19, 1), 0.05)).toEqual(['same'])
  expect(change(report(1, 2), report(3, 6))).toEqual(['same'])
  expect(change(report(1, 1), report(2, 0))).toEqual(['rose'])
  expect(change(report(1, 1), report(0, 0))).toEqual(['lost'])
})
