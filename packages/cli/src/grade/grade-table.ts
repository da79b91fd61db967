import { basename, resolve } from 'node:path'
import { describeLeaf, type Grade, type Leaf, type SolutionStep } from '@stumper/shared'
import { plainText, tableText } from '../session/terminal.ts'

export interface GradeRow {
  datapack: string
  simulated: boolean
  leaves: readonly Leaf[]
  grade: Grade
  /** For a pack that names no fault. */
  reasoning?: readonly SolutionStep[] | undefined
}

const lines = (texts: readonly string[]): string => texts.map(plainText).join('\n')

function evidenceOf(name: string, { grade, reasoning }: GradeRow): string {
  const { leaves, slo, decoys, roles, fairness, also_accepted, solution, path, suspects, passed_over, victims } = grade
  const accepted = also_accepted.length > 0 ? `, and ${also_accepted.join(' or ')} counts too` : ''
  const line = (label: string, text: string | false | null): string[] => (text ? [`  ${label.padEnd(9)}${text}`] : [])
  const steps = reasoning?.filter(({ about }) => about !== 'alert') ?? solution.filter(({ about }) => about === 'cause')
  return lines([
    name,
    ...leaves.flatMap(({ evidence, example_trace_ids, noop_cause }, index) => [
      ...line(
        'fault',
        `${evidence}${noop_cause ? ` (${noop_cause})` : ''}${roles[index] === 'distractor' ? ' It is a distractor.' : ''}`,
      ),
      ...line('traces', example_trace_ids.join(' ')),
    ]),
    ...line('SLO', slo.evidence),
    ...line('puzzle', fairness && `${fairness}${accepted}`),
    ...line('path', path.join(' -> ')),
    ...line('suspects', suspects.join(', ')),
    ...steps.flatMap(({ about, service, says }) => line(about, `${service}: ${says}`)),
    ...decoys.flatMap(({ service, evidence }) => line('decoy', `${service}: ${evidence}.`)),
    ...line('note', victims.length > 0 && `Requests only queued in ${victims.join(', ')}.`),
    ...line('note', passed_over.length > 0 && `An answer may name or leave out ${passed_over.join(', ')}.`),
    ...line('note', grade.entangled === false && 'The faults do not meet in the same requests.'),
    ...line('note', !reasoning && grade.retro_grade.notes),
  ])
}

/** Each pack's evidence, and last a table of all, so that it stays on the screen. */
export function gradeTable(rows: readonly GradeRow[]): string {
  const short = rows.map(({ datapack }) => basename(resolve(datapack)))
  const names = new Set(short).size === rows.length ? short : rows.map(({ datapack }) => datapack)
  const nameOf = (place: number): string => `${names[place]}${rows[place]?.simulated ? ' (simulated)' : ''}`
  const table = tableText(
    ['datapack', 'fault', 'verdict', 'SLO', 'outcome', 'first suspect', 'hops', 'decoys', 'difficulty'],
    rows.map(({ leaves, grade }, place) => [
      nameOf(place),
      leaves.length > 0 ? leaves.map(describeLeaf) : 'not given',
      grade.leaves.map((leaf) => leaf.verdict),
      grade.slo.impact ?? '-',
      leaves.length === 0 ? '-' : grade.hard ? `${grade.outcome}, hard` : grade.outcome,
      grade.suspects[0] ?? '-',
      ...difficultyCells(grade),
    ]),
  )
  return `${rows.map((row, place) => evidenceOf(nameOf(place), row)).join('\n\n')}\n\n${table}\n`
}

/** The columns hops, decoys and difficulty. */
export function difficultyCells({ simulated_rca: rca }: Grade): (string | number)[] {
  return rca ? [rca.inference_chain_length, rca.decoy_hypotheses.length, rca.estimated_difficulty] : ['-', '-', '-']
}
