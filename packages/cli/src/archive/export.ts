import { join } from 'node:path'
import { type Format, type Manifest, saveLog, writeBenchmark } from '@stumper/operations'
import { type Environment, withCleanups } from '@stumper/runtime'
import { counted, type Difficulty, type ExitCode, exitCodes, type Outcome } from '@stumper/shared'
import { withCaller } from '../console/perform.ts'
import { reopenTelemetry } from '../session/ended-platform.ts'
import type { ServerOptions } from '../session/options.ts'
import { printJson, say } from '../session/terminal.ts'

export interface ExportFlags extends ServerOptions {
  out?: string
  format: Format
  outcome?: Outcome[]
  difficulty?: Difficulty[]
  hard?: boolean
  datapacks?: boolean
  license?: string
  replace?: boolean
  log?: string
  json?: boolean
}

function describe(manifest: Manifest, folder: string, wantsDatapacks: boolean): void {
  const { puzzles, hard, datapacks, simulated, problems, filter } = manifest
  for (const { puzzle, problem } of problems) say(`Not exported whole: ${puzzle}: ${problem}`)
  const packs =
    wantsDatapacks || datapacks > 0
      ? `, with ${counted(datapacks, 'datapack')} and ${counted(manifest.controls, 'control')},`
      : ''
  say(`Wrote ${counted(puzzles, simulated ? 'simulated puzzle' : 'puzzle')} (${hard} hard)${packs} to ${folder}.`)
  if (puzzles === 0) say(`No puzzle passes the filter (outcome ${filter.outcomes.join(', ')}). Try --outcome all.`)
  else say(`${join(folder, 'README.md')} is its data card. Give an opponent only ${join(folder, 'questions')}.`)
}

export function exportSystem(system: string, flags: ExportFlags): Promise<ExitCode> {
  return withCaller(system, flags, async (call, { env, folder: own, signal }) => {
    // The telemetry of a sandbox or a lab that has ended is opened again, for as long as the datapacks take.
    const lendAddresses = (work: (env: Environment) => Promise<void>): Promise<void> =>
      withCleanups(async (defer) => work(own ? await reopenTelemetry(own, env, flags, defer) : env))
    if (flags.log !== undefined) {
      const saved = await saveLog(call, system, flags.log, flags.replace)
      if (flags.json) printJson({ file: flags.log, ...saved })
      else
        say(`Saved ${counted(saved.events, 'event')} and ${counted(saved.objects, 'set')} of profiles to ${flags.log}.`)
      return exitCodes.done
    }
    const { out: folder = `${system}-benchmark`, format, outcome = ['valid'], difficulty = [], hard = false } = flags
    const manifest = await writeBenchmark(call, {
      system,
      folder,
      format,
      license: flags.license,
      replace: flags.replace,
      filter: { outcomes: outcome, difficulties: difficulty, hard_only: hard },
      withAddresses: flags.datapacks ? lendAddresses : undefined,
      progress: say,
      signal,
    })
    if (flags.json) printJson({ folder, ...manifest })
    else describe(manifest, folder, flags.datapacks === true)
    return manifest.complete ? exitCodes.done : exitCodes.checkFailed
  })
}
