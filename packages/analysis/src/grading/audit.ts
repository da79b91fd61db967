import type { Ranking } from '../diagnosis/diagnose.ts'
import { type AnswerKey, solves } from './scoring.ts'

export interface AuditedPuzzle {
  key: AnswerKey
  hard: boolean
  /** Valid and fair, so that only the judge keeps it from being hard. */
  fair: boolean
  /** The endpoints that broke the SLO. */
  alerts: readonly string[]
  /** Undefined where there is no telemetry. */
  ranking: Ranking | undefined
}

export interface Solved {
  solved: number
  of: number
}

export interface AuditRow {
  method: string
  /** A guess reads no telemetry. The careful reasoning is `suspects`, which should solve the puzzles. */
  kind: 'shortcut' | 'guess' | 'careful'
  all: Solved
  hard: Solved
  /** For a shortcut: of the fair puzzles that defeat all the others. It tells what a new kind of shortcut might do. */
  left_out?: Solved
}

function commonestAnswers(puzzles: readonly AuditedPuzzle[]): string[] {
  const counts = new Map<string, number>()
  for (const service of puzzles.flatMap(({ key }) => key.culprits.flat()))
    counts.set(service, (counts.get(service) ?? 0) + 1)
  return [...counts].sort(([, a], [, b]) => b - a).map(([service]) => service)
}

const alertsOf = ({ alerts }: AuditedPuzzle): string => alerts.toSorted().join()

/** Each picks the other puzzles whose commonest answers it gives. */
const guesses: Record<string, (puzzle: AuditedPuzzle, other: AuditedPuzzle) => boolean> = {
  'commonest-answer': () => true,
  'commonest-hard-answer': (_, other) => other.hard,
  'same-alerts': (puzzle, other) => alertsOf(other) === alertsOf(puzzle),
}

type Method = (puzzle: AuditedPuzzle) => readonly string[] | undefined

function tally(puzzles: readonly AuditedPuzzle[], method: Method): Solved {
  const results = puzzles.flatMap((puzzle) => {
    const ranking = method(puzzle)
    return ranking ? [solves(ranking, puzzle.key)] : []
  })
  return { solved: results.filter(Boolean).length, of: results.length }
}

/** How many of a benchmark's puzzles each shortcut and guess solves. Puzzles with no cause are left out. */
export function audit(benchmark: readonly AuditedPuzzle[]): AuditRow[] {
  const puzzles = benchmark.filter(({ key }) => key.culprits.length > 0)
  const hard = puzzles.filter((puzzle) => puzzle.hard)
  const rowOf = (method: string, kind: AuditRow['kind'], rank: Method): AuditRow => ({
    method,
    kind,
    all: tally(puzzles, rank),
    hard: tally(hard, rank),
  })
  const shortcuts = [...new Set(puzzles.flatMap(({ ranking }) => Object.keys(ranking?.panel ?? {})))].map((name) => {
    const rank: Method = ({ ranking }) => ranking?.panel[name]
    const defeatsOthers = ({ fair, key, ranking }: AuditedPuzzle): boolean =>
      fair && Object.entries(ranking?.panel ?? {}).every(([other, ranked]) => other === name || !solves(ranked, key))
    return { ...rowOf(name, 'shortcut', rank), left_out: tally(puzzles.filter(defeatsOthers), rank) }
  })
  const guessed = Object.entries(guesses).map(([name, isAlike]) =>
    rowOf(name, 'guess', (puzzle) => commonestAnswers(puzzles.filter((one) => one !== puzzle && isAlike(puzzle, one)))),
  )
  return [...shortcuts, ...guessed, rowOf('suspects', 'careful', ({ ranking }) => ranking?.suspects)]
}

/** The share of the hard puzzles that a shortcut or a guess may solve. */
export const mostSolvedShare = 0.2

export function failedAudit(rows: readonly AuditRow[]): AuditRow[] {
  return rows.filter(({ kind, hard }) => kind !== 'careful' && hard.solved > mostSolvedShare * hard.of)
}
