import { limitsOf } from '@stumper/backends'
import { faultOfLeaf } from '@stumper/cluster'
import { checkLeaves } from '@stumper/planning'
import { currentGrade, leavesThatRan, type Puzzle } from '@stumper/shared'
import { stringify } from 'yaml'
import { entranceOfFile } from './files/faults.ts'
import { apiVersion } from './files/format.ts'

/** The puzzle as it really ran. Its probes expect the result that it had, so a run fails when that changes. */
export function experimentOfPuzzle(puzzle: Puzzle): object {
  const { system, campaign, proposal } = puzzle
  const backend = puzzle.intent?.backend ?? 'aegis'
  const leaves = leavesThatRan(puzzle)
  const grade = currentGrade(puzzle)
  const faults = leaves.map(faultOfLeaf).map(({ type, app, params }) => ({ type, target: app, params }))
  const written = (detection: boolean): object[] =>
    proposal.probes.flatMap(({ detection: role, ...probe }) => (role === detection ? probe : []))
  const expected = [
    ...(grade?.outcome === 'valid' || grade?.outcome === 'absorbed' ? [{ type: 'slo', expect: grade.slo.impact }] : []),
    ...(grade?.hard && grade.hard_by === 'panel' ? [{ type: 'hard', expect: true }] : []),
  ].filter(({ type }) => !proposal.probes.some(({ name }) => name === type))
  const lists = {
    probes: [...expected, ...written(false)],
    detection: written(true),
    allowTraps: [
      ...new Set(
        checkLeaves(leaves, { limits: limitsOf(backend), entrance: entranceOfFile(system) }).map(({ rule }) => rule),
      ),
    ],
  }
  return {
    apiVersion,
    kind: 'Experiment',
    metadata: {
      name: `${system}-${puzzle.puzzle}`,
      description: `Puzzle ${puzzle.puzzle} of campaign ${campaign}, ${grade ? `graded ${grade.outcome}` : 'not yet graded'}.`,
    },
    spec: {
      system,
      hypothesis: proposal.hypothesis.trim().slice(0, 1000) || 'The puzzle has the same result again.',
      backend,
      faults,
      ...Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0)),
    },
  }
}

export function experimentText(experiment: object, format: 'yaml' | 'json'): string {
  return format === 'json'
    ? `${JSON.stringify(experiment, null, 2)}\n`
    : stringify(experiment, { aliasDuplicateObjects: false, lineWidth: 120 })
}
