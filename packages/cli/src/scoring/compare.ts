import { existsSync } from 'node:fs'
import { type Flip, pairedTest, rateText, smallestDifference } from '@stumper/analysis'
import { isBenchmark } from '@stumper/operations'
import { type Comparison, only, operations } from '@stumper/operations/table'
import { BadInput, counted, type ExitCode, exitCodes, parseSystemName, percent } from '@stumper/shared'
import { perform } from '../console/perform.ts'
import type { ServerOptions } from '../session/options.ts'
import { printJson, printLine, printTable, say } from '../session/terminal.ts'
import { readScoring, simulatedNote, unconfinedNote } from './score.ts'

interface CompareFlags extends ServerOptions {
  split?: string
  tolerance?: number
  json?: boolean
}

async function ofFiles(folder: string, files: readonly string[], split: string | undefined): Promise<Comparison> {
  const { puzzles, sets, simulated } = await readScoring(folder, files, split)
  const [old, now] = sets
  if (!old || !now || sets.length > 2)
    throw new BadInput(
      `Give the answers of two opponents or versions. These files have ${sets.map(({ name }) => name).join(', ') || 'none'}.`,
    )
  const unconfined = old.unconfined || now.unconfined
  return {
    ...pairedTest(puzzles, old.answers, now.answers),
    old_name: old.name,
    new_name: now.name,
    unconfined,
    simulated,
  }
}

function verdictText({ verdict, old_name, new_name, p_value, more_puzzles, gained, lost }: Comparison): string {
  const test = `It gained ${gained.length} and lost ${lost.length} (paired sign test, ${p_value < 0.001 ? 'p < 0.001' : `p = ${p_value.toFixed(3)}`}).`
  if (more_puzzles === null) return `${new_name} is ${verdict} than ${old_name}. ${test}`
  const what =
    gained.length === lost.length ? `a difference of ${100 * smallestDifference} points` : 'a difference like this one'
  return `It is not proved that ${new_name} differs from ${old_name}. ${test} To prove ${what} would take about ${counted(more_puzzles, 'more puzzle')}.`
}

function print(comparison: Comparison): void {
  const { old_name, new_name, gained, lost, unpaired } = comparison
  const cell = (share: number): string => (share === 1 ? 'solved' : share === 0 ? 'wrong' : `${percent(share)} of runs`)
  const rowsOf = (flips: readonly Flip[], change: string): string[][] =>
    flips.map((flip) => [flip.puzzle, cell(flip.old), cell(flip.new), change])
  printTable(
    ['puzzle', old_name, new_name, 'change'],
    [
      ...rowsOf(gained, 'gained'),
      ...rowsOf(lost, 'lost'),
      ['all', rateText(comparison.old), rateText(comparison.new), comparison.verdict],
    ],
  )
  printLine(verdictText(comparison))
  if (unpaired > 0) say(`Left out: ${counted(unpaired, 'puzzle')} that only one of them was given.`)
}

/** Tells its three forms apart: an export with answers, a system with two opponents, or two experiment reports. */
export async function compare([first = '', ...rest]: readonly string[], flags: CompareFlags): Promise<ExitCode> {
  const [old = '', now = ''] = rest
  const isExport = isBenchmark(first)
  if (!isExport && rest.length === 1)
    return (await import('../experiments/compare.ts')).compareCommand(first, old, flags)
  if (!isExport && (rest.length !== 2 || existsSync(old)))
    throw new BadInput(
      `${first} is no export. Give an export and two files of answers, a system and two opponents, or two experiment reports.`,
    )
  const comparison = isExport
    ? await ofFiles(first, rest, flags.split)
    : await perform(operations.compare, parseSystemName(first), { old, new: now }, flags, only)
  if (comparison.old.of === 0)
    throw new BadInput(`${comparison.old_name} and ${comparison.new_name} have no puzzle in common.`)
  if (flags.json) printJson(comparison)
  else print(comparison)
  if (comparison.unconfined) say(unconfinedNote)
  if (comparison.simulated) say(simulatedNote)
  return comparison.verdict === 'worse' ? exitCodes.checkFailed : exitCodes.done
}
