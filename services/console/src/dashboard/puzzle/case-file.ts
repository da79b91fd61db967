import { type AnswerKey, answerKeyOf, bestShortcutOf, rankingOf, standingAnswers } from '@stumper/analysis'
import {
  type Answer,
  culpritsOf,
  type Grade,
  type Leaf,
  opponentLabel,
  type Profiles,
  type Puzzle,
} from '@stumper/shared'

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

export interface Causes {
  key: AnswerKey
  services: string[]
  leaves: Leaf[]
  landed: boolean
}

/** What counts as the right answer. While no leaf is known to have landed, the leaves that were aimed at stand in. */
export function causesOf({ leaves, grade }: CaseFile): Causes {
  const isCause = (_: Leaf, index: number): boolean =>
    grade?.leaves[index]?.verdict === 'landed' && (grade.meaning === 1 || grade.roles[index] === 'cause')
  const causes = leaves.filter(isCause)
  const landed = causes.length > 0
  const key = grade && landed ? answerKeyOf(grade, leaves) : { culprits: leaves.map(culpritsOf), passed_over: [] }
  return { key, services: [...new Set(key.culprits.flat())], leaves: landed ? causes : leaves, landed }
}

/** The ranking that decided whether the puzzle is hard: a real opponent's, or else the panel's best. */
export function judgeOf(file: CaseFile): { name: string; answer?: Answer; ranking: string[] } {
  const { grade, puzzle } = file
  const [score] = grade?.outcome === 'valid' ? grade.scores : []
  const answer = score && standingAnswers(puzzle?.answers ?? []).get(opponentLabel(score))
  if (answer) return { name: `the opponent ${opponentLabel(answer)}`, answer, ranking: rankingOf(answer) }
  const best = grade && bestShortcutOf(grade)
  if (best) return { name: `the panel's best shortcut (${best.name})`, ranking: best.ranking }
  return { name: 'the built-in panel', ranking: grade?.suspects ?? [] }
}
