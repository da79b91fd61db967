import { rulesSettings } from '@stumper/analysis'
import { loadSettings, settingsOfSystem, systemSettings, withCleanups } from '@stumper/runtime'
import { BadInput, exitCodes } from '@stumper/shared'
import { DatapackReader, type GradedDatapack, gradeDatapack } from '@stumper/telemetry'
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

interface Graded {
  path: string
  pack?: GradedDatapack & { entrance?: string }
  /** Why it cannot be read. */
  error?: string
}

export async function* gradeEach(
  paths: readonly string[],
  options: GradeOptions,
  signal: AbortSignal,
): AsyncGenerator<Graded> {
  const settings = loadSettings(systemSettings.extend(rulesSettings.shape), process.env)
  const entranceOf = (system: string) => options.entrance ?? settingsOfSystem(settings, system).entrance
  const reader = new DatapackReader()
  try {
    for (const path of paths) {
      signal.throwIfAborted()
      yield await gradeDatapack(reader, path, { rules: settings.STUMPER_RULES, entranceOf, signal }).then(
        (pack) => ({ path, pack: { ...pack, entrance: entranceOf(pack.system) } }),
        async (error) => {
          signal.throwIfAborted()
          if (!(error instanceof BadInput)) throw error
          const { isRawTelemetry } = await import('@stumper/telemetry/packing')
          const advice = `It is raw telemetry. Make a datapack of it first: stumper pack ${path} --normal START..END --abnormal START..END --out DIR`
          return { path, error: (await isRawTelemetry(path)) ? advice : error.message }
        },
      )
    }
    signal.throwIfAborted()
  } finally {
    await reader.close()
  }
}

/** A broken pack gets its line, the rest go on, and the exit code says that there was bad input. */
export function gradeDatapacks(paths: readonly string[], options: GradeOptions): Promise<void> {
  return withCleanups(async (defer) => {
    const rows: GradeRow[] = []
    // After Ctrl-C too.
    defer(() => rows.length > 0 && process.stdout.write(gradeTable(rows)))
    const bar = progressBar(paths.length)
    defer(() => bar.stop())
    // The bar wipes the line on which it started, so it makes way for anything else on the terminal.
    const print = (stream: NodeJS.WriteStream, write: () => void): void => {
      const done = Math.round(bar.getProgress() * paths.length)
      if (stream.isTTY) bar.stop()
      write()
      if (stream.isTTY) bar.start(paths.length, done)
    }
    for await (const { path: datapack, pack, error } of gradeEach(paths, options, watchInterruption(defer).signal)) {
      if (pack) {
        const { system, simulated, leaves, investigation } = pack
        const grade = investigation ? { ...pack.grade, ...investigation } : pack.grade
        if (!options.json) rows.push({ datapack, simulated, leaves, grade, reasoning: investigation?.reasoning })
        else
          print(process.stdout, () =>
            printJson({ datapack, system, simulated, slo_impact: grade.slo.impact, ...(investigation ?? grade) }),
          )
      } else {
        process.exitCode = exitCodes.badInput
        print(process.stderr, () => say(`error: ${datapack}: ${error}`))
        if (options.json) print(process.stdout, () => printJson({ datapack, error }))
      }
      bar.increment()
    }
  })
}
