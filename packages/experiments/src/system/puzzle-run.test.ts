import { expect, test } from 'vitest'
import { runOfPuzzle } from './puzzle-run.ts'

test.each([
  [[], 'failed'],
  [[{ injected: true }], 'failed'],
  [[{ injected: false }], 'inconclusive'],
])('a fault that stopOnFailure removed, seen in Kubernetes as %j, gives a run that is %s', (resources, status) => {
  const leaf = { chaos_type: 'PodKill', app: 'tax', target: {}, params: {} }
  const probes = [{ name: 'up', phase: 'fault', status: 'failed', detail: '' }]
  const puzzle = {
    proposal: { leaves: [leaf] },
    ending: { cancelled: true, failure: { cause: 'guard-failed', detail: '' }, resources, probes },
    grades: [{ grade: { outcome: 'cancelled', leaves: [{ ...leaf, verdict: 'inconclusive', evidence: '' }] } }],
  }
  expect(runOfPuzzle(puzzle, 1, [{ name: 'up', type: 'http' }]).status).toBe(status)
})
