import { rulesSettings } from '@stumper/analysis'
import { loadSettings, settingsOfSystem, systemSettings, withCleanups } from '@stumper/runtime'
import { BadInput, type ExitCode, exitCodes } from '@stumper/shared'
import { DatapackReader, gradeDatapack } from '@stumper/telemetry'
import { SingleBar } from 'cli-progress'
import { watchInterruption } from '../session/interruption.ts'
import { printJson, say } from '../session/terminal.ts'
import { type GradeRow, gradeTable } from './grade-table.ts'

export interface GradeOptions {
  entrance?: string
  json?: boolean
}

function progressBar(total: number): SingleBar {
  const bar = new SingleBar({
    format: 'grading {bar} {value}/{total} datapacks, {eta_formatted} left',
    stream: process.stderr,
    clearOnComplete: true,
    linewrap: true,
  })
  bar.start(total, 0)
  return bar
}

/** A broken pack gets its line, the rest go on, and the exit code says that there was bad input. */
export function gradeDatapacks(paths: readonly string[], options: GradeOptions): Promise<ExitCode> {
  const settings = loadSettings(systemSettings.extend(rulesSettings.shape), process.env)
  const rules = settings.STUMPER_RULES
  const entranceOf = (system: string) => options.entrance ?? settingsOfSystem(settings, system).entrance
  return withCleanups(async (defer) => {
    const { signal } = watchInterruption(defer)
    const reader = new DatapackReader()
    defer(() => reader.close())
    const rows: GradeRow[] = []
    let broken = 0
    const bar = progressBar(paths.length)
    defer(() => bar.stop())
    // The bar wipes the line on which it started, so it makes way for anything else on the terminal.
    const print = (stream: NodeJS.WriteStream, write: () => void): void => {
      const done = Math.round(bar.getProgress() * paths.length)
      if (stream.isTTY) bar.stop()
      write()
      if (stream.isTTY) bar.start(paths.length, done)
    }
    for (const datapack of paths) {
      try {
        const { system, simulated, leaves, grade } = await gradeDatapack(reader, datapack, {
          rules,
          entranceOf,
          signal,
        })
        if (options.json)
          print(process.stdout, () =>
            printJson({ datapack, system, simulated, slo_impact: grade.slo.impact, ...grade }),
          )
        else rows.push({ datapack, simulated, leaves, grade })
      } catch (error) {
        if (signal.aborted) break
        if (!(error instanceof BadInput)) throw error
        broken += 1
        print(process.stderr, () => say(`error: ${datapack}: ${error.message}`))
        if (options.json) print(process.stdout, () => printJson({ datapack, error: error.message }))
      }
      if (signal.aborted) break
      bar.increment()
    }
    bar.stop()
    if (rows.length > 0) process.stdout.write(gradeTable(rows))
    signal.throwIfAborted()
    return broken > 0 ? exitCodes.badInput : exitCodes.done
  })
}
