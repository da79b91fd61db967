import { rateText } from '@stumper/analysis'
import { type Change, compareReports, isRegression, type Report, readReport, titleOf } from '@stumper/experiments'
import { BadInput, counted, type ExitCode, exitCodes } from '@stumper/shared'
import { printJson, printTable, say } from '../session/terminal.ts'

function wordsOf({ change, p_value }: Change): string {
  if (change === 'lost') return 'NOW INCONCLUSIVE'
  if (p_value === null) return change
  return `DROPPED (${p_value < 0.001 ? 'p < 0.001' : `p = ${p_value.toFixed(3)}`}${p_value > 0.05 ? ', may be chance' : ''})`
}

const hasSimulated = ({ results }: Report): boolean => results.some((result) => result.simulated)

export async function compareCommand(
  oldFile: string,
  newFile: string,
  options: { tolerance?: number; json?: boolean },
): Promise<ExitCode> {
  const [old, now] = [await readReport(oldFile), await readReport(newFile)]
  const changes = compareReports(old, now, (options.tolerance ?? 0) / 100)
  if (!old.results.some((one) => now.results.some((other) => titleOf(one) === titleOf(other))))
    throw new BadInput(`${oldFile} and ${newFile} have no experiment and opponent in common.`)
  if (!old.complete || !now.complete)
    say(`warn: ${old.complete ? newFile : oldFile} is from a run that did not finish.`)
  if (hasSimulated(old) !== hasSimulated(now)) say('warn: one report is simulated and the other is not.')
  const regressions = changes.filter(isRegression).length
  if (options.json) for (const line of [...changes, { regressions }]) printJson(line)
  else {
    printTable(
      ['experiment', 'rate', 'old', 'new', 'change'],
      changes.map((row) => [
        titleOf(row),
        row.probe === null ? row.phase.replace('_', ' ') : `probe ${row.probe}`,
        ...[row.old, row.new].map((rate) => (rate ? rateText(rate) : '-')),
        wordsOf(row),
      ]),
    )
    console.log(`${counted(regressions, 'regression')}.${hasSimulated(now) ? ' The figures are simulated.' : ''}`)
  }
  return regressions > 0 ? exitCodes.checkFailed : exitCodes.done
}
