import { sum } from 'simple-statistics'
import type { Split } from './schemas.ts'

const devShare = 0.25
/** Puzzles that development's faults may keep out of the test split, development's own included. */
const mostKeptOut = 0.5

export interface SplitPuzzle {
  id: string
  faults: readonly string[]
  /** From an earlier export into the same folder. People may have tuned on it, so it stands. */
  fixed?: Split | undefined
}

/**
 * No fault of a development puzzle is in a test puzzle. Development takes the puzzles whose faults are rarest, since they
 * keep the fewest others out of the test. A puzzle with a fault of each is `spare`.
 */
export function splitsOf(puzzles: readonly SplitPuzzle[]): Map<string, Split> {
  const users = new Map<string, SplitPuzzle[]>()
  for (const puzzle of puzzles)
    for (const fault of puzzle.faults) if (!users.get(fault)?.push(puzzle)) users.set(fault, [puzzle])
  const splits = new Map<string, Split>()
  const taken = { dev: new Set<string>(), test: new Set<string>(), spare: new Set<string>() }
  const keptOut = new Set<SplitPuzzle>()
  const touches = ({ faults }: SplitPuzzle, split: Split): boolean => faults.some((fault) => taken[split].has(fault))
  const sharing = (puzzle: SplitPuzzle): Set<SplitPuzzle> =>
    new Set([puzzle, ...puzzle.faults.flatMap((fault) => (taken.dev.has(fault) ? [] : (users.get(fault) ?? [])))])
  let inDev = 0
  function put(puzzle: SplitPuzzle, split: Split): void {
    if (split === 'dev') {
      inDev++
      for (const other of sharing(puzzle)) keptOut.add(other)
    }
    splits.set(puzzle.id, split)
    for (const fault of puzzle.faults) taken[split].add(fault)
  }
  for (const puzzle of puzzles) if (puzzle.fixed) put(puzzle, puzzle.fixed)
  const open = puzzles
    .filter(({ fixed }) => !fixed)
    .map((puzzle) => ({ puzzle, commonness: sum(puzzle.faults.map((fault) => users.get(fault)?.length ?? 0)) }))
    .sort((a, b) => a.commonness - b.commonness || a.puzzle.id.localeCompare(b.puzzle.id))
    .map(({ puzzle }) => puzzle)
  for (const puzzle of open) {
    if (inDev >= Math.round(devShare * puzzles.length)) break
    const more = [...sharing(puzzle)].filter((other) => !keptOut.has(other)).length
    if (!touches(puzzle, 'test') && keptOut.size + more <= mostKeptOut * puzzles.length) put(puzzle, 'dev')
  }
  for (const puzzle of open) if (!splits.has(puzzle.id) && !touches(puzzle, 'dev')) put(puzzle, 'test')
  for (const puzzle of open) if (!splits.has(puzzle.id)) put(puzzle, touches(puzzle, 'test') ? 'spare' : 'dev')
  return splits
}
