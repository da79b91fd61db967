import { join } from 'node:path'
import type { EventLog } from '@stumper/runtime'
import {
  type Campaign,
  counted,
  currentGrade,
  describeLeaf,
  evolvePuzzle,
  leavesThatRan,
  type Outcome,
  outcomeSchema,
  type Puzzle,
} from '@stumper/shared'
import Table from 'cli-table3'
import { plainText, printJson } from '../session/terminal.ts'

export interface Results {
  /** The latest of the campaign's graded puzzles, in the order planned. */
  latest: Puzzle[]
  outcomes: Record<Outcome, number>
  graded: number
  hard: number
}

/** A table of days of puzzles would help nobody; the round files have them all. */
const rowsShown = 60

export async function readResults(log: EventLog, system: string, campaign: string): Promise<Results> {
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
  const count = (outcome: Outcome): number => all.filter((end) => end.outcome === outcome).length
  return {
    latest: [...recent.values()].flatMap((puzzle) => (puzzle?.stage === 'graded' ? [puzzle] : [])),
    outcomes: {
      valid: count('valid'),
      absorbed: count('absorbed'),
      'injection-noop': count('injection-noop'),
      inconclusive: count('inconclusive'),
      'environment-failure': count('environment-failure'),
      cancelled: count('cancelled'),
    },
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
    simulated_rca: grade?.simulated_rca,
    hard: grade?.hard,
    hard_by: grade?.hard_by,
    simulated,
  }
}

function rowOf(puzzle: Puzzle): string[] {
  const grade = currentGrade(puzzle)
  const rca = grade?.simulated_rca
  return [
    puzzle.puzzle,
    leavesThatRan(puzzle)
      .map((leaf) => plainText(describeLeaf({ ...leaf, params: {} })))
      .join('\n'),
    grade?.leaves.map((leaf) => leaf.verdict).join('\n') || '-',
    grade?.slo.impact ?? '-',
    String(rca?.inference_chain_length ?? '-'),
    String(rca?.decoy_hypotheses.length ?? '-'),
    rca?.estimated_difficulty ?? '-',
    grade?.hard ? 'valid, hard' : (grade?.outcome ?? '-'),
  ]
}

/** What the table needs besides the fault's own column. */
const otherColumnsWidth = 88

export function printResults(results: Results, campaign: Campaign, folder: string, json: boolean): void {
  const { graded, hard, outcomes, latest } = results
  const { simulated } = campaign.config
  const rounds_dir = join(folder, 'rounds')
  if (json) {
    const { id, status } = campaign
    printJson({ campaign: id, status, puzzles: graded, outcomes, hard, simulated, rounds_dir })
    return
  }
  const rows = latest.map(rowOf)
  const longest = Math.max(5, ...rows.flatMap((row) => row[1]?.split('\n').map((line) => line.length) ?? []))
  const table = new Table({
    head: ['puzzle', 'fault', 'verdict', 'SLO', 'hops', 'decoys', 'difficulty', 'outcome'],
    colWidths: [null, Math.min(longest + 2, Math.max(30, (process.stdout.columns ?? 200) - otherColumnsWidth))],
    style: { head: [], border: [], compact: true },
  })
  table.push(...rows)
  if (rows.length > 0) console.log(table.toString())
  const counts = outcomeSchema.options
    .filter((outcome) => outcomes[outcome] > 0)
    .map((outcome) => `${outcomes[outcome]} ${outcome}`)
  const shown = graded > rows.length ? ` The table shows the last ${rows.length}.` : ''
  console.log(
    `${counted(graded, 'puzzle')}${simulated ? ' (simulated)' : ''}: ${[...counts, `${hard} hard`].join(', ')}.${shown}`,
  )
  console.log(`Round files: ${rounds_dir}`)
}
