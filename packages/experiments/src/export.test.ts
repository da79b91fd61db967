import { parseDocuments } from '@stumper/runtime/documents'
import { catalogOfModel } from '@stumper/sandbox'
import { loadSystem } from '@stumper/sandbox/simulator'
import { chaosTypes, pointKey } from '@stumper/shared'
import { expect, test } from 'vitest'
import { needs, sharedPath } from '../../../test/support/requirements.ts'
import { experimentOfPuzzle, experimentText } from './export.ts'
import { readExperiment } from './files/experiment-document.ts'
import { resolveRuns } from './system/resolve.ts'

const perSystem = 40
const grades = [{ grade: { outcome: 'valid', slo: { impact: 'violated' }, hard: true, hard_by: 'panel' } }]

function leafAt(point) {
  const params = Object.entries(chaosTypes[point.chaos_type].params).map(([name, one]) => [
    name,
    one.choices?.[0] ?? one.max,
  ])
  return { chaos_type: point.chaos_type, app: point.app, target: point.target, params: Object.fromEntries(params) }
}

test.for(['shop', 'ts', 'otel-demo', 'hs', 'sn', 'teastore'])(
  'a puzzle on %s comes back from its export as it was',
  async (system, context) => {
    if (system !== 'shop') needs(context, 'shared')
    const real = {
      catalogDir: sharedPath('data/aegis/catalog', system),
      observedFile: sharedPath('data/aegis/observed', `${system}.json`),
    }
    const all = catalogOfModel(await loadSystem({ system, ...(system === 'shop' ? {} : real) }))
    const usable = all.filter((point) => !chaosTypes[point.chaos_type].refusal)
    for (const point of usable.filter((_point, index) => index % Math.ceil(usable.length / perSystem) === 0)) {
      const leaf = leafAt(point)
      const puzzle = {
        system,
        campaign: 'c',
        puzzle: 'r1p1',
        grades,
        proposal: { leaves: [leaf], hypothesis: 'a: #b', probes: [] },
      }
      const [{ value }] = parseDocuments('e.yaml', experimentText(experimentOfPuzzle(puzzle), 'yaml')).documents
      const remarks = []
      const experiment = readExperiment('e.yaml', value, remarks)
      expect(
        remarks.filter(({ warning }) => !warning),
        pointKey(point),
      ).toEqual([])
      expect(experiment.probes).toMatchObject([{ type: 'slo', expect: 'violated' }, { type: 'hard' }])
      const ofApp = all.filter(({ app }) => app === point.app)
      const [[again]] = resolveRuns(experiment, { all: ofApp, reachable: new Set() }, 1, 1)
      expect([pointKey(again), again.params]).toEqual([pointKey(leaf), leaf.params])
    }
  },
)
