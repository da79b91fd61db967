import { basename, resolve } from 'node:path'
import { describeLeaf, type Grade, type Leaf } from '@stumper/shared'
import Table from 'cli-table3'
import { plainText } from '../session/terminal.ts'

export interface GradeRow {
  datapack: string
  simulated: boolean
  leaves: readonly Leaf[]
  grade: Grade
}

const lines = (texts: readonly string[]): string => texts.map(plainText).join('\n')

function evidenceOf(name: string, { leaves, slo, decoys }: Grade): string {
  return lines([
    name,
    ...leaves.flatMap(({ evidence, example_trace_ids }) => [
      `  fault  ${evidence}`,
      ...(example_trace_ids.length > 0 ? [`  traces ${example_trace_ids.join(' ')}`] : []),
    ]),
    `  SLO    ${slo.evidence}`,
    ...decoys.map(({ service, evidence }) => `  decoy  ${service}: ${evidence}.`),
  ])
}

/** Each pack's evidence, and last a table of all, so that it stays on the screen. */
export function gradeTable(rows: readonly GradeRow[]): string {
  const short = rows.map(({ datapack }) => basename(resolve(datapack)))
  const names = new Set(short).size === rows.length ? short : rows.map(({ datapack }) => datapack)
  const table = new Table({
    head: ['datapack', 'fault', 'verdict', 'SLO', 'outcome', 'first suspect', 'hops', 'decoys', 'difficulty'],
    style: { head: [], border: [], compact: true },
  })
  const evidence = rows.map(({ simulated, leaves, grade }, place) => {
    const name = `${names[place]}${simulated ? ' (simulated)' : ''}`
    const rca = grade.simulated_rca
    table.push([
      plainText(name),
      lines(leaves.map(describeLeaf)),
      lines(grade.leaves.map((leaf) => leaf.verdict)),
      grade.slo.impact ?? '-',
      grade.hard ? `${grade.outcome}, hard` : grade.outcome,
      plainText(grade.suspects[0] ?? '-'),
      rca?.inference_chain_length ?? '-',
      rca?.decoy_hypotheses.length ?? '-',
      rca?.estimated_difficulty ?? '-',
    ])
    return evidenceOf(name, grade)
  })
  return `${evidence.join('\n\n')}\n\n${table.toString()}\n`
}
