import { familyOf, type Leaf } from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import { leafKey } from '../rules/fingerprint.ts'

/** A hard puzzle has to pass three tests in turn, and each is learned by itself. */
export const hurdles = ['lands', 'breaks', 'misleads'] as const
export type Hurdle = (typeof hurdles)[number]

/** Weighted tries at each hurdle, and the weight of those that passed. */
export type Attempts = Record<Hurdle, { tries: number; passes: number }>

export interface LeafTally extends Attempts {
  key: string
  leaf: Leaf
  batch: boolean
}

/** An imported round graded itself. */
const importedWeight = 0.25
/** Once real opponents answer, the panel's word only fills in. */
const standInWeight = 0.25
const talliesKept = 300

/** Nothing comes of an exclusion, an environment failure or an inconclusive verdict. */
export function lessonsOf(puzzle: PastPuzzle, realOpponents: boolean): LeafTally[] {
  const { result } = puzzle
  if (!result || puzzle.excluded || !['valid', 'absorbed', 'injection-noop'].includes(result.outcome)) return []
  const leaves = puzzle.ran ?? puzzle.leaves
  const weight = puzzle.origin === 'imported' ? importedWeight : 1
  // Without roles, all that is known is that some landed leaf did it.
  const share = result.roles ? weight : weight / result.verdicts.filter((verdict) => verdict === 'landed').length
  const causes = result.roles?.filter((role) => role === 'cause').length || 1
  const trust = result.reward === null ? 0 : realOpponents && result.judge !== 'opponent' ? standInWeight : 1
  return leaves.flatMap((leaf, index): LeafTally[] => {
    const verdict = result.verdicts[index]
    if (verdict !== 'landed' && verdict !== 'noop') return []
    const landed = verdict === 'landed' ? share : 0
    const valid =
      result.outcome === 'valid' && (result.roles?.[index] ?? (result.roles ? null : 'cause')) === 'cause' ? landed : 0
    const judged = (valid * trust) / causes
    return [
      {
        key: leafKey(leaf),
        leaf,
        batch: leaves.length > 1,
        lands: { tries: weight, passes: landed && weight },
        breaks: { tries: landed, passes: valid },
        misleads: { tries: judged, passes: judged * (result.reward ?? 0) },
      },
    ]
  })
}

/** Folds in a puzzle that leaves the history. The tallies that were last added to longest ago make room. */
export function addToTallies(tallies: readonly LeafTally[], puzzle: PastPuzzle): LeafTally[] {
  let kept = [...tallies]
  for (const lesson of lessonsOf(puzzle, false)) {
    const earlier = kept.find(({ key, batch }) => key === lesson.key && batch === lesson.batch)
    for (const hurdle of hurdles) {
      lesson[hurdle].tries += earlier?.[hurdle].tries ?? 0
      lesson[hurdle].passes += earlier?.[hurdle].passes ?? 0
    }
    kept = [...kept.filter((tally) => tally !== earlier), lesson]
  }
  return kept.slice(-talliesKept)
}

export function hasRealOpponents(puzzles: readonly PastPuzzle[]): boolean {
  return puzzles.filter(({ result, excluded }) => result?.judge === 'opponent' && !excluded).length >= 3
}

export function allLessons({
  puzzles,
  tallies,
}: {
  puzzles: readonly PastPuzzle[]
  tallies: readonly LeafTally[]
}): LeafTally[] {
  const realOpponents = hasRealOpponents(puzzles)
  return [...tallies, ...puzzles.flatMap((puzzle) => lessonsOf(puzzle, realOpponents))]
}

/** Apps in which three JVM faults never installed, and none ever did. */
export function shelllessApps(puzzles: readonly PastPuzzle[]): Set<string> {
  const failures = new Map<string, number>()
  for (const { result, excluded, leaves } of puzzles)
    for (const [index, leaf] of leaves.entries()) {
      if (!result || excluded || familyOf(leaf) !== 'jvm') continue
      if (result.uninstalled.includes(index)) failures.set(leaf.app, (failures.get(leaf.app) ?? 0) + 1)
      else if (result.verdicts[index] === 'landed') failures.set(leaf.app, Number.NEGATIVE_INFINITY)
    }
  return new Set([...failures].filter(([, count]) => count >= 3).map(([app]) => app))
}
