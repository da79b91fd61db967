import { basename, resolve } from 'node:path'
import { describeLeaf, type Grade, type Leaf } from '@stumper/shared'
import { plainText, tableText } from '../session/terminal.ts'

export interface GradeRow {
  datapack: string
  simulated: boolean
  leaves: readonly Leaf[]
  grade: Grade
}

const lines = (texts: readonly string[]): string => texts.map(plainText).join('\n')

function evidenceOf(name: string, { leaves, slo, decoys, roles, fairness, also_accepted, solution }: Grade): string {
  const accepted = also_accepted.length > 0 ? `, and ${also_accepted.join(' or ')} counts too` : ''
  return lines([
    name,
    ...leaves.flatMap(({ evidence, example_trace_ids }, index) => [
      `  fault  ${evidence}${roles[index] === 'distractor' ? ' It is a distractor.' : ''}`,
      ...(example_trace_ids.length > 0 ? [`  traces ${example_trace_ids.join(' ')}`] : []),
    ]),
    `  SLO    ${slo.evidence}`,
    ...(fairness ? [`  puzzle ${fairness}${accepted}`] : []),
    ...solution.filter(({ about }) => about === 'cause').map(({ service, says }) => `  cause  ${service}: ${says}`),
    ...decoys.map(({ service, evidence }) => `  decoy  ${service}: ${evidence}.`),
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
      leaves.map(describeLeaf),
      grade.leaves.map((leaf) => leaf.verdict),
      grade.slo.impact ?? '-',
      grade.hard ? `${grade.outcome}, hard` : grade.outcome,
      grade.suspects[0] ?? '-',
      ...difficultyCells(grade),
    ]),
  )
  return `${rows.map(({ grade }, place) => evidenceOf(nameOf(place), grade)).join('\n\n')}\n\n${table}\n`
}

/** The columns hops, decoys and difficulty. */
export function difficultyCells({ simulated_rca: rca }: Grade): (string | number)[] {
  return rca ? [rca.inference_chain_length, rca.decoy_hypotheses.length, rca.estimated_difficulty] : ['-', '-', '-']
}
