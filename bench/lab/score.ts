import { join } from 'node:path'
import { verify } from '@stumper/analysis'
import type { System } from '@stumper/lab'
import { describeLeaf, durationMs, families, familyOf, type Verification } from '@stumper/shared'
import { DatapackReader } from '@stumper/telemetry'
import Table from 'cli-table3'
import { median } from 'simple-statistics'
import { Scorecard } from '../accuracy/scorecard.ts'
import { runTrials } from '../accuracy/trials.ts'
import { reportTarget } from '../targets.ts'
import type { LabCase } from './cases.ts'
import { marketModel } from './market-model.ts'

/** A fault that met fewer calls may leave too little to prove. */
const enoughCalls = 10

const columns = [
  'disturbed',
  'confirmed',
  `confirmed, of those that met ${enoughCalls} calls`,
  'of its misses, called a no-op',
  'false claims accepted',
  'simulator: other effect',
  'simulator: other SLO',
] as const

type Note = (labCase: LabCase, column: (typeof columns)[number], hit: boolean, remark?: string | false) => void

interface Judged {
  labCase: LabCase
  verification: Verification
  spans: number
}

async function judgePacks(system: System, folder: string, cases: readonly LabCase[], note: Note): Promise<Judged[]> {
  const reader = new DatapackReader()
  const judged: Judged[] = []
  try {
    for (const labCase of cases) {
      const { name, false_claims, calls_met, disturbance } = labCase
      note(labCase, 'disturbed', Boolean(disturbance), disturbance ?? false)
      if (disturbance) continue
      const pack = { ...(await reader.read(join(folder, name))), entrance: system.entrance }
      const verification = verify(pack)
      const landed = verification.leaves[0]?.verdict === 'landed'
      note(labCase, 'confirmed', landed)
      const miss = !landed && `missed at ${calls_met} calls: ${verification.leaves[0]?.evidence}`
      if (calls_met >= enoughCalls) note(labCase, columns[2], landed, miss)
      if (calls_met >= enoughCalls && !landed) note(labCase, columns[3], verification.leaves[0]?.verdict === 'noop')
      for (const claim of false_claims) {
        const [verdict] = verify({ ...pack, leaves: [claim] }).leaves
        const accepted = verdict?.verdict === 'landed'
        note(
          labCase,
          'false claims accepted',
          accepted,
          accepted && `passed for ${describeLeaf(claim)}: ${verdict.evidence}`,
        )
      }
      judged.push({ labCase, verification, spans: pack.profiles.normal.spans })
    }
    return judged
  } finally {
    await reader.close()
  }
}

/** The same faults on the simulator's model of the system, in windows of the same length and traffic. */
async function askSimulator(system: System, judged: readonly Judged[], seed: number, note: Note): Promise<void> {
  const batches = judged.map(({ labCase }) => [labCase.fault])
  const spans = median(judged.map((one) => one.spans))
  const waiting = [...judged]
  for await (const trial of runTrials(marketModel(), batches, seed, spans, durationMs(system.window))) {
    const [real, [truth]] = [waiting.shift(), trial.truth]
    if (!real || !truth) break
    const { labCase, verification } = real
    const simulatedMet = truth.hadEffect || truth.noop === 'harmless' || truth.noop === 'under-cpu-limit'
    const otherEffect = simulatedMet !== labCase.calls_met > 0
    const met = `it met ${labCase.calls_met} calls, and in the simulator ${simulatedMet ? 'some' : 'none'}`
    note(labCase, 'simulator: other effect', otherEffect, otherEffect && met)
    const [lab, simulated] = [verification.slo.impact, verify({ ...trial, entrance: system.entrance }).slo.impact]
    note(
      labCase,
      'simulator: other SLO',
      lab !== simulated,
      lab !== simulated && `SLO ${lab}, and simulated ${simulated}. ${verification.slo.evidence}`,
    )
  }
}

/** Verifies each kept datapack anew. Prints a line for each case that counts against us, a table and the targets. */
export async function scoreCases(
  system: System,
  folder: string,
  cases: readonly LabCase[],
  seed: number,
): Promise<void> {
  const card = new Scorecard()
  const remarks: string[] = []
  const note: Note = ({ name, fault }, column, hit, remark) => {
    for (const group of [familyOf(fault), 'all']) card.count(`${group} ${column}`, hit)
    if (remark) remarks.push(`${column} | ${describeLeaf(fault)} (${name}): ${remark}`)
  }
  const judged = await judgePacks(system, folder, cases, note)
  if (judged.length > 0) await askSimulator(system, judged, seed, note)
  const table = new Table({ head: ['family', ...columns], style: { head: [], border: [], compact: true } })
  for (const group of [...families, 'all'])
    table.push([
      group,
      ...columns.map((column) => card.row(`${group} ${column}`)).map(({ hits, of }) => `${hits}/${of}`),
    ])
  console.log(`${remarks.sort().join('\n')}\n\n${table}`)
  const percentOf = ({ hits, of }: { hits: number; of: number }): number => (100 * hits) / of
  for (const family of families) {
    const row = card.row(`${family} ${columns[2]}`)
    if (row.of > 0) reportTarget(`${family}: ${columns[2]}, %`, percentOf(row), '>=', 95)
  }
  reportTarget('false claims accepted, %', percentOf(card.row('all false claims accepted')), '<=', 1)
}
