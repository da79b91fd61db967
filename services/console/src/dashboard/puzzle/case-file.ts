import { rankingOf, standingAnswers } from '@stumper/analysis'
import { type Answer, culpritsOf, type Grade, type Leaf, type Profiles, type Puzzle } from '@stumper/shared'

/** All that a puzzle's page is drawn from. A datapack has no `puzzle`, and a puzzle that is still open has no `grade`. */
export interface CaseFile {
  id: string
  system: string
  entrance?: string | undefined
  leaves: Leaf[]
  grade?: Grade | undefined
  profiles: Profiles | null
  /** Why there are no profiles, when there should be. */
  problem?: string | undefined
  puzzle?: Puzzle
}

/** The services that count as the right answer. While no leaf is known to have landed, those that were aimed at. */
export function causesOf({ leaves, grade }: CaseFile): { services: string[]; leaves: Leaf[]; landed: boolean } {
  const landed = leaves.filter((_, index) => grade?.leaves[index]?.verdict === 'landed')
  const meant = landed.length > 0 ? landed : leaves
  return { services: [...new Set(meant.flatMap(culpritsOf))], leaves: meant, landed: landed.length > 0 }
}

/** The ranking that decided whether the puzzle is hard: a real opponent's, or else the panel's. */
export function judgeOf(file: CaseFile): { name: string; answer?: Answer; ranking: string[] } {
  const answer = standingAnswers(file.puzzle?.answers ?? []).get(file.grade?.hard_by ?? '')
  if (answer) return { name: `the opponent ${answer.opponent}`, answer, ranking: rankingOf(answer) }
  return { name: 'the built-in panel', ranking: file.grade?.suspects ?? [] }
}
