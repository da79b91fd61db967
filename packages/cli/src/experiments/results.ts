import { access, constants, mkdir, stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { rateText } from '@stumper/analysis'
import { type ExperimentResult, junitOf, type Report, titleOf } from '@stumper/experiments'
import { writeKeepingMore } from '@stumper/runtime'
import { BadInput, messageOf } from '@stumper/shared'
import { printLine, printTable, say } from '../session/terminal.ts'

export function printResults(results: readonly ExperimentResult[]): void {
  printTable(
    ['experiment', 'verdict', 'baseline', 'under fault', 'inconclusive'],
    results.flatMap((result) => [
      [
        titleOf(result),
        result.verdict,
        rateText(result.baseline),
        rateText(result.under_fault),
        String(result.inconclusive),
      ],
      ...result.probes.map(({ name, baseline, under_fault }) => [
        `  ${name}`,
        '',
        rateText(baseline),
        rateText(under_fault),
        '',
      ]),
    ]),
  )
  const simulated = results.some((result) => result.simulated) ? ' The system is simulated.' : ''
  console.log(`Pass rates, with 95% Wilson intervals.${simulated}`)
  for (const result of results) {
    printLine(`${titleOf(result)}: ${result.verdict}: ${result.reason}`)
    for (const note of result.notes) printLine(`  note: ${note}`)
  }
}

export interface ReportFiles {
  report?: string
  junit?: string
}

/** Hours of runs must not end at a report that cannot be written. */
export async function requireWritable({ report, junit }: ReportFiles): Promise<void> {
  for (const file of [report, junit]) {
    if (!file) continue
    try {
      if (/\.ya?ml$/i.test(file)) throw new Error('a report is JSON, and this may be an experiment')
      await mkdir(dirname(file), { recursive: true })
      await access(dirname(file), constants.W_OK)
      if ((await stat(file).catch(() => undefined))?.isFile() === false) throw new Error('it is not a file')
    } catch (error) {
      throw new BadInput(`Cannot write the report ${file} (${messageOf(error)}).`)
    }
  }
}

export async function writeReports(report: Report, options: ReportFiles): Promise<void> {
  for (const file of [options.report, options.junit]) {
    if (!file) continue
    const asJunit = file === options.junit || /\.xml$/i.test(file)
    const text = asJunit ? junitOf(report) : `${JSON.stringify(report, null, 2)}\n`
    const kept = await writeKeepingMore(file, text, /<testsuite name="[^"]*"|^ {6}"name": ".*"/gm)
    say(`Wrote ${file}.${kept ? ` What it held is now in ${kept}.` : ''}`)
  }
}
