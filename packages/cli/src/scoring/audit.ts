import { type AuditedPuzzle, audit, failedAudit, mostSolvedShare, rankSuspects, type Solved } from '@stumper/analysis'
import { checkDatapack, readBenchmark } from '@stumper/operations'
import { gradingSettings } from '@stumper/operations/grading'
import { loadSettings, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes, messageOf } from '@stumper/shared'
import { DatapackReader } from '@stumper/telemetry'
import { watchInterruption } from '../session/interruption.ts'
import { printJson, printTable, say } from '../session/terminal.ts'

async function puzzlesIn(folder: string): Promise<{ puzzles: AuditedPuzzle[]; simulated: boolean }> {
  const { STUMPER_ENTRANCE: entrance, STUMPER_RULES: rules } = loadSettings(gradingSettings, process.env)
  const { entries } = await readBenchmark(folder)
  if (!entries.some(({ answer }) => answer))
    throw new BadInput(`${folder} has no answers. Name the folder that holds both questions and answers.`)
  return withCleanups(async (defer) => {
    const { signal } = watchInterruption(defer)
    const reader = new DatapackReader()
    defer(() => reader.close())
    const puzzles: AuditedPuzzle[] = []
    let simulated = false
    for (const { id, system, datapack, symptom, answer } of entries) {
      if (!answer || answer.control) continue
      const pack = await (datapack ? reader.read(await checkDatapack({ datapack }), signal) : undefined)?.catch(
        (error: unknown) => {
          signal.throwIfAborted()
          throw new BadInput(`The datapack of ${id}: ${messageOf(error)}`, { cause: error })
        },
      )
      simulated ||= pack?.simulated === true
      const alerts = symptom?.alerts.map(({ endpoint }) => endpoint) ?? []
      puzzles.push({ ...answer, alerts, ranking: pack && rankSuspects(pack.profiles, { system, entrance }, rules) })
    }
    return { puzzles, simulated }
  })
}

const outOf = (count: Solved | undefined): string =>
  count?.of ? `${count.solved}/${count.of} (${Math.round((100 * count.solved) / count.of)}%)` : '-'

/** Runs the panel and the guesses on an export, with no server of any kind. */
export async function auditExport(folder: string, flags: { json?: boolean }): Promise<void> {
  const { puzzles, simulated } = await puzzlesIn(folder)
  const rows = audit(puzzles)
  if (flags.json) for (const row of rows) printJson(row)
  else
    printTable(
      ['method', 'kind', 'all puzzles', 'hard puzzles', 'if left out of the panel'],
      rows.map((row) => [row.method, row.kind, outOf(row.all), outOf(row.hard), outOf(row.left_out)]),
    )
  if (simulated) say('These figures are simulated: the datapacks come from the sandbox.')
  const failed = failedAudit(rows).map(({ method }) => method)
  const unread = puzzles.filter(({ hard, ranking }) => hard && !ranking).length
  const problems = [
    !puzzles.some(({ hard }) => hard) && 'The export has no hard puzzle.',
    unread > 0 && `${unread} hard puzzles have no datapack, so no shortcut ran on them. Export with --datapacks.`,
    failed.length > 0 && `Over ${100 * mostSolvedShare}% of the hard puzzles fall to ${failed.join(', ')}.`,
  ].filter((problem) => problem !== false)
  say(problems.join(' ') || `No shortcut or guess solves over ${100 * mostSolvedShare}% of the hard puzzles.`)
  if (problems.length > 0) process.exitCode = exitCodes.checkFailed
}
