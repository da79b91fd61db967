import { expect, test } from 'vitest'
import { runOfPuzzle } from './puzzle-run.ts'

const leaf = { chaos_type: 'PodKill', app: 'tax', target: {}, params: {} }

test.each([
  [[], 'failed'],
  [[{ name: 'st-1', injected: true }], 'failed'],
  [[{ name: 'st-1', injected: false }], 'inconclusive'],
])('a fault that stopOnFailure removed, seen in Kubernetes as %j, gives a run that is %s', (resources, status) => {
  const probes = [{ name: 'up', phase: 'fault', status: 'failed', detail: '' }]
  const puzzle = {
    proposal: { leaves: [leaf] },
    ending: { cancelled: true, failure: { cause: 'guard-failed', detail: '' }, resources, probes },
    grades: [{ grade: { outcome: 'cancelled', leaves: [{ ...leaf, verdict: 'inconclusive', evidence: '' }] } }],
  }
  expect(runOfPuzzle(puzzle, 1, [{ name: 'up', type: 'http' }]).status).toBe(status)
})

test('a run whose fault ran at another point than the file names is inconclusive', () => {
  const asked = { chaos_type: 'NetworkDelay', app: 'payments', target: { target_service: 'ledger' }, params: {} }
  const ran = { ...asked, target: { target_service: 'fraud' } }
  const grade = { outcome: 'valid', leaves: [{ ...ran, verdict: 'landed' }], slo: { impact: 'violated' } }
  const ending = { leaves: [ran], resources: [], probes: [] }
  const puzzle = { proposal: { leaves: [asked] }, ending, grades: [{ grade }] }
  const run = runOfPuzzle(puzzle, 1, [{ name: 'slo', type: 'slo', expect: 'violated' }])
  expect([run.status, JSON.stringify(run)]).toEqual(['inconclusive', expect.stringContaining('ran elsewhere')])
})

test.each([
  ['violated', 'valid', 'passed'],
  ['intact', 'absorbed', 'inconclusive'],
])('a batch with an idle leaf that leaves the SLO %s as expected is %s, and its run %s', (impact, outcome, status) => {
  const leaves = ['landed', 'noop'].map((verdict) => ({ ...leaf, verdict }))
  const puzzle = { proposal: { leaves }, grades: [{ grade: { outcome, leaves, slo: { impact } } }] }
  expect(runOfPuzzle(puzzle, 1, [{ name: 'slo', type: 'slo', expect: impact }]).status).toBe(status)
})
