import { join } from 'node:path'
import type { EventLog } from '@stumper/runtime'
import {
  type Campaign,
  counted,
  currentGrade,
  describeLeaf,
  evolvePuzzle,
  type Grade,
  leavesThatRan,
  type Outcome,
  outcomeSchema,
  type Puzzle,
} from '@stumper/shared'
import { difficultyCells } from '../grade/grade-table.ts'
import { printJson, printTable } from '../session/terminal.ts'

export interface CampaignResults {
  /** The latest of the campaign's graded puzzles, in the order planned. */
  latest: Puzzle[]
  outcomes: Record<string, number>
  graded: number
  hard: number
}

/** A table of days of puzzles would help nobody; the round files have them all. */
const rowsShown = 60

export async function readResults(log: EventLog, system: string, campaign: string): Promise<CampaignResults> {
  const recent = new Map<string, Puzzle | undefined>()
  const ends = new Map<string, { outcome: Outcome; hard: boolean }>()
  for await (const event of log.events({ system })) {
    if (event.puzzle === undefined || event.campaign !== campaign) continue
    if (event.type === 'puzzle.graded')
      ends.set(event.puzzle, { outcome: event.data.grade.outcome, hard: event.data.grade.hard })
    if (event.type === 'puzzle.proposed' || recent.has(event.puzzle))
      recent.set(event.puzzle, evolvePuzzle(recent.get(event.puzzle), event))
    for (const oldest of [...recent.keys()].slice(0, -rowsShown)) recent.delete(oldest)
  }
  const all = [...ends.values()]
  const countOf = (outcome: Outcome) => [outcome, all.filter((end) => end.outcome === outcome).length] as const
  return {
    latest: [...recent.values()].flatMap((puzzle) => (puzzle?.stage === 'graded' ? [puzzle] : [])),
    outcomes: Object.fromEntries(outcomeSchema.options.map(countOf)),
    graded: all.length,
    hard: all.filter((end) => end.hard).length,
  }
}

export function puzzleLine(puzzle: Puzzle, simulated: boolean): object {
  const grade = currentGrade(puzzle)
  return {
    puzzle: puzzle.puzzle,
    system: puzzle.system,
    campaign: puzzle.campaign,
    round: puzzle.proposal.round,
    revision: puzzle.grades.length,
    faults: leavesThatRan(puzzle).map(describeLeaf),
    leaves: grade?.leaves,
    slo_impact: grade?.slo.impact,
    outcome: grade?.outcome,
    cause: puzzle.ending?.failure?.cause ?? null,
    suspects: grade?.suspects,
    culprits: grade?.culprits,
    fairness: grade?.fairness,
    simulated_rca: grade?.simulated_rca,
    hard: grade?.hard,
    hard_by: grade?.hard_by,
    simulated,
  }
}

const faultsOf = (puzzle: Puzzle): string[] =>
  leavesThatRan(puzzle).map((leaf) => describeLeaf({ ...leaf, params: {} }))

function cellsOf(puzzle: Puzzle, grade: Grade): (string | number | string[])[] {
  const verdicts = grade.leaves.map((leaf) => leaf.verdict)
  const result = [grade.slo.impact ?? '-', ...difficultyCells(grade), grade.hard ? 'valid, hard' : grade.outcome]
  return [puzzle.puzzle, faultsOf(puzzle), verdicts.length > 0 ? verdicts : '-', ...result]
}

/** What the table needs besides the fault's own column. */
const otherColumnsWidth = 88

export function printCampaign(results: CampaignResults, campaign: Campaign, folder: string, json: boolean): void {
  const { graded, hard, outcomes, latest } = results
  const { simulated } = campaign.config
  const rounds_dir = join(folder, 'rounds')
  if (json) {
    const { id, status } = campaign
    printJson({ campaign: id, status, puzzles: graded, outcomes, hard, simulated, rounds_dir })
    return
  }
  const rows = latest.flatMap((puzzle) => puzzle.grades.slice(-1).map(({ grade }) => cellsOf(puzzle, grade)))
  const longest = Math.max(5, ...latest.flatMap(faultsOf).map((line) => line.length))
  const colWidths = [null, Math.min(longest + 2, Math.max(30, (process.stdout.columns ?? 200) - otherColumnsWidth))]
  const head = ['puzzle', 'fault', 'verdict', 'SLO', 'hops', 'decoys', 'difficulty', 'outcome']
  if (rows.length > 0) printTable(head, rows, { colWidths })
  const counts = Object.entries(outcomes).flatMap(([outcome, count]) => (count > 0 ? `${count} ${outcome}` : []))
  const shown = graded > rows.length ? ` The table shows the last ${rows.length}.` : ''
  console.log(
    `${counted(graded, 'puzzle')}${simulated ? ' (simulated)' : ''}: ${[...counts, `${hard} hard`].join(', ')}.${shown}`,
  )
  console.log(`Round files: ${rounds_dir}`)
}
